resource "local_file" "old" {
  for_each = var.keys
  filename = "@ROOT@/cloud/${md5(each.key)}"
  content  = each.key
}
