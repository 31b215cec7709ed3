module "new" { source = "./child" }

moved {
  from = module.old
  to   = module.new
}
