variable "hidden" {}
variable "stored" {}
variable "colour" {}
variable "size_file" {}
variable "url" { sensitive = true }
variable "key" { sensitive = true }
variable "literal" { sensitive = true }

resource "terraform_data" "server" {
  input = { name = "st4te-name", size = file(var.size_file), hidden = var.hidden }
}

resource "terraform_data" "secrets" {
  input = [var.stored, var.url, var.key, var.literal]
}

resource "terraform_data" "echo" {
  triggers_replace = timestamp()

  provisioner "local-exec" { command = "echo st4te-printed $TOKEN $TF_VAR_key" }
}

check "size" {
  assert {
    condition     = file(var.size_file) == "st4te-small"
    error_message = "st4te-message"
  }
}

output "colour" { value = var.colour }
output "repeated" { value = "${var.hidden} ${var.stored}" }
