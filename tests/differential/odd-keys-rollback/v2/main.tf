resource "terraform_data" "item" { for_each = toset(["%%{a}", "ü\\b", "$${found}"]) }
module "child" {
  source   = "./child"
  for_each = toset(["c.d[0]"])
}

moved {
  from = terraform_data.item["$${a}"]
  to   = terraform_data.item["%%{a}"]
}
moved {
  from = terraform_data.item["say \"b\"\n"]
  to   = terraform_data.item["ü\\b"]
}
moved {
  from = module.child["%%{c}"]
  to   = module.child["c.d[0]"]
}
import {
  to = terraform_data.item["$${found}"]
  id = "existing-one"
}
