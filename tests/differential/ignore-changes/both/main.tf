variable "text" {}
resource "terraform_data" "item" {
  input = var.text
  lifecycle { ignore_changes = [input] }
}
