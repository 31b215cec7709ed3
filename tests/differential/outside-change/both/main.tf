variable "files" {}
resource "local_file" "file" {
  count    = var.files
  filename = "@ROOT@/cloud/${count.index}"
  content  = "file ${count.index}"
}
