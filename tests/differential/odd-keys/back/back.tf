moved {
  from = local_file.new
  to   = local_file.old
}
