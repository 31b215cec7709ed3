moved {
  from = terraform_data.new
  to   = null_resource.old
}
