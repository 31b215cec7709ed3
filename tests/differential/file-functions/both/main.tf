resource "terraform_data" "item" {
  input = { for name in fileset(path.module, "pages/*") : name => templatefile(name, { who = "you" }) }
}
