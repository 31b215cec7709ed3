variable "text" {}
data "local_command" "build" {
  command   = "sh"
  arguments = ["-c", "mkdir -p build && echo ${var.text} | tee build/package"]
}
resource "terraform_data" "upload" {
  triggers_replace = data.local_command.build.stdout
  provisioner "local-exec" { command = "cat build/package >> @ROOT@/cloud/uploads" }
}
