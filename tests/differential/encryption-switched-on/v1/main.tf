resource "terraform_data" "item" { input = "one" }
