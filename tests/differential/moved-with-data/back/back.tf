moved {
  from = module.new
  to   = module.old
}
