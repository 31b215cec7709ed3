resource "terraform_data" "gains" { count = 2 }
resource "terraform_data" "loses" {}
