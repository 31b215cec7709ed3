resource "terraform_data" "item" { for_each = toset(["own"]) }
