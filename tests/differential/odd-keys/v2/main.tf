resource "local_file" "new" {
  for_each = var.keys
  filename = "@ROOT@/cloud/${md5(each.key)}"
  content  = each.key
}

moved {
  from = local_file.old
  to   = local_file.new
}
