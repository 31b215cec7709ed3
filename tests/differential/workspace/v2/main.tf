resource "terraform_data" "new" { input = terraform.workspace }

moved {
  from = terraform_data.old
  to   = terraform_data.new
}
