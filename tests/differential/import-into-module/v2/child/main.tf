resource "terraform_data" "found" {}
resource "terraform_data" "made" {}
