moved {
  from = terraform_data.d
  to   = terraform_data.b
}
