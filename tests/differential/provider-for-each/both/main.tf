variable "regions" { type = set(string) }
provider "null" {
  alias    = "by_region"
  for_each = toset(["north", "south"])
}
resource "null_resource" "item" {
  for_each = var.regions
  provider = null.by_region[each.key]
}
