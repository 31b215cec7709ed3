resource "terraform_data" "own" {}
