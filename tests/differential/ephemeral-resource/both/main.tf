variable "text" {}
ephemeral "random_password" "login" {
  length = 12
  lifecycle {
    postcondition {
      condition     = length(self.result) == 12
      error_message = "The password has another length."
    }
  }
}
resource "local_file" "file" {
  filename = "@ROOT@/cloud/file"
  content  = var.text
  provisioner "local-exec" {
    command     = "echo $${#PASSWORD} >> @ROOT@/cloud/lengths"
    environment = { PASSWORD = ephemeral.random_password.login.result }
  }
}
