variable "size" {}
variable "token" {}
variable "label" {}

resource "terraform_data" "server" {
  count = var.size
  input = var.token
}

resource "terraform_data" "label" {
  input = var.label
}

# Shows that a file which the module wrote is still there. It uses no provider, as a lock file suits one platform.
resource "terraform_data" "note" {
  provisioner "local-exec" { command = "echo kept > note" }

  provisioner "local-exec" {
    when    = destroy
    command = "grep kept note"
  }
}

output "label" { value = terraform_data.label.output }
