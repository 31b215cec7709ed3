resource "terraform_data" "old" { input = terraform.workspace }
