removed {
  from = local_file.kept
  lifecycle { destroy = false }
}
removed {
  from = module.child
  lifecycle { destroy = false }
}
