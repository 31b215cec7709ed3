locals {
  found = { a = "existing-one", b = "existing-two" }
}
resource "terraform_data" "item" { for_each = toset(concat(["own"], keys(local.found))) }

import {
  for_each = local.found
  to       = terraform_data.item[each.key]
  id       = each.value
}
