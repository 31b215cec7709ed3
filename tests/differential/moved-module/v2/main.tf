module "new" { source = "./pair" }
module "keyed" {
  source   = "./pair"
  for_each = toset(["a"])
}
module "wrapper" { source = "./single" }

moved {
  from = module.old
  to   = module.new
}
moved {
  from = module.keyed
  to   = module.keyed["a"]
}
moved {
  from = terraform_data.loose
  to   = module.wrapper.terraform_data.item
}
