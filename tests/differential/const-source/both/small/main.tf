resource "terraform_data" "item" { input = "small" }
