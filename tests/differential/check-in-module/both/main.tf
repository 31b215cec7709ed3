variable "sizes" { type = map(number) }
module "child" {
  source   = "./child"
  for_each = var.sizes
  size     = each.value
}
