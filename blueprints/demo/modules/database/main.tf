variable "folder" { type = string }
variable "domain" { type = string }

resource "random_password" "admin" {
  length  = 20
  special = false
}

resource "local_file" "server" {
  filename = "${var.folder}/database.conf"
  content  = "listen = db.${var.domain}:5432\n"
}

output "host" { value = "db.${var.domain}" }

output "password" {
  value     = random_password.admin.result
  sensitive = true
}
