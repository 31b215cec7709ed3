moved {
  from = terraform_data.renamed
  to   = terraform_data.found
}
