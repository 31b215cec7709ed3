variable "text" {}
resource "terraform_data" "item" {
  triggers_replace = var.text
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = "echo made ${self.id} >> @ROOT@/cloud/order" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroyed ${self.id} >> @ROOT@/cloud/order"
  }
}
