variable "text" {}
resource "local_file" "file" {
  filename = "@ROOT@/cloud/file"
  content  = var.text
}
resource "terraform_data" "name" { input = { path = "@ROOT@/cloud/file", after = local_file.file.id } }
data "local_file" "pending" {
  filename   = "@ROOT@/cloud/file"
  depends_on = [local_file.file]
}
data "local_file" "unknown" { filename = terraform_data.name.output.path }
resource "terraform_data" "reader" { input = [data.local_file.pending.content, data.local_file.unknown.content] }
