variable "text" { deprecated = "Use another variable." }
module "child" {
  source = "./child"
  text   = var.text
}
resource "terraform_data" "item" { input = module.child.text }
