resource "terraform_data" "renamed" {}

moved {
  from = terraform_data.found
  to   = terraform_data.renamed
}
