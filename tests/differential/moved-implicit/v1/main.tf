resource "terraform_data" "gains" {}
resource "terraform_data" "loses" { count = 1 }
