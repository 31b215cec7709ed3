resource "local_file" "file" {
  filename = "@ROOT@/cloud/file"
  content  = "added"
}
