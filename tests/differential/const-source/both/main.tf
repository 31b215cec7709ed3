variable "flavour" {
  type  = string
  const = true
}
module "child" { source = "./${var.flavour}" }
