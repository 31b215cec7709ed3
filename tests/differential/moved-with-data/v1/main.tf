module "old" { source = "./child" }
