resource "terraform_data" "to_keys" { count = 2 }
resource "terraform_data" "to_numbers" { for_each = toset(["x"]) }
