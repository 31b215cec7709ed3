module "child" {
  source   = "./child"
  for_each = toset(["a"])
}

import {
  to = module.child["a"].terraform_data.found
  id = var.id
}
