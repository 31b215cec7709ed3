resource "terraform_data" "item" { input = "large" }
