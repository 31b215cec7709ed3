resource "terraform_data" "item" { count = 2 }
