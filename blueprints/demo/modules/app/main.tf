variable "folder" { type = string }
variable "replicas" { type = number }
variable "database_host" { type = string }
variable "cache_host" { type = string }

variable "database_password" {
  type      = string
  sensitive = true
}

resource "local_file" "config" {
  filename = "${var.folder}/app.conf"
  content  = <<-EOT
    replicas = ${var.replicas}
    database = ${var.database_host}
    cache    = ${var.cache_host}
  EOT
}

resource "local_sensitive_file" "login" {
  filename        = "${var.folder}/app.password"
  content         = var.database_password
  file_permission = "0600"
}
