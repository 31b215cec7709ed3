variable "command" {}
resource "terraform_data" "item" {
  triggers_replace = var.command
  lifecycle { create_before_destroy = true }
  provisioner "local-exec" { command = var.command }
}
