variable "flavour" { type = string }
locals {
  source = "./${var.flavour}"
}
module "child" { source = local.source }
