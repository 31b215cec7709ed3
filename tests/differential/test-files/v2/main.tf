resource "terraform_data" "item" { input = "two" }
