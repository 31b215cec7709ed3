variable "text" {}
variable "token" { ephemeral = true }
module "login" {
  source = "./login"
  token  = var.token
}
resource "terraform_data" "item" {
  triggers_replace = var.text
  provisioner "local-exec" {
    command     = "echo $HEADER >> @ROOT@/cloud/headers"
    environment = { HEADER = module.login.header }
  }
}
