variable "folder" { type = string }
variable "domain" { type = string }

resource "local_file" "server" {
  filename = "${var.folder}/cache.conf"
  content  = "listen = cache.${var.domain}:6379\n"
}

output "host" { value = "cache.${var.domain}" }
