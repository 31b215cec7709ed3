moved {
  from = terraform_data.item["%%{a}"]
  to   = terraform_data.item["$${a}"]
}
moved {
  from = terraform_data.item["ü\\b"]
  to   = terraform_data.item["say \"b\"\n"]
}
moved {
  from = module.child["c.d[0]"]
  to   = module.child["%%{c}"]
}
