variable "text" {}
variable "token" {
  default   = "the default"
  ephemeral = true
}
resource "terraform_data" "item" {
  triggers_replace = var.text
  provisioner "local-exec" {
    command     = "echo $TOKEN >> @ROOT@/cloud/tokens"
    environment = { TOKEN = var.token }
  }
}
