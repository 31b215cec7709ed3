moved {
  from = terraform_data.new
  to   = terraform_data.old
}
