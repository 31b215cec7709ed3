variable "tag" { type = string }
module "child" { source = "git::file://@ROOT@/child?ref=${var.tag}" }
