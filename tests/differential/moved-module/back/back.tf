moved {
  from = module.new
  to   = module.old
}
moved {
  from = module.keyed["a"]
  to   = module.keyed
}
moved {
  from = module.wrapper.terraform_data.item
  to   = terraform_data.loose
}
