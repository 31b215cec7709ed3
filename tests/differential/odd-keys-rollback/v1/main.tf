resource "terraform_data" "item" { for_each = toset(["$${a}", "say \"b\"\n"]) }
module "child" {
  source   = "./child"
  for_each = toset(["%%{c}"])
}
