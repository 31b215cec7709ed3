resource "terraform_data" "item" { input = var.name }
