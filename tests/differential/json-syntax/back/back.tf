moved {
  from = terraform_data.new["a"]
  to   = terraform_data.old["a"]
}
