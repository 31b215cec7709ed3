variable "text" {}
resource "local_file" "fixed" {
  filename = "${path.module}/out/fixed"
  content  = "fixed"
}
resource "local_file" "changed" {
  filename = "${path.module}/out/changed"
  content  = var.text
}
