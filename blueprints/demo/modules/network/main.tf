variable "folder" { type = string }
variable "name" { type = string }

resource "random_id" "network" {
  byte_length = 2
}

locals {
  domain = "${var.name}-${random_id.network.hex}.example"
}

resource "local_file" "zone" {
  filename = "${var.folder}/network.conf"
  content  = "domain = ${local.domain}\n"
}

output "domain" { value = local.domain }
