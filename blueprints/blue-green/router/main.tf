variable "folder" { type = string }
variable "live" { type = string }
variable "addresses" { type = map(string) }

resource "local_file" "route" {
  filename = "${var.folder}/route"
  content  = var.addresses[var.live]
}

output "target" { value = local_file.route.content }
