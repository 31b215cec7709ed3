variable "password" { sensitive = true }
resource "terraform_data" "item" { triggers_replace = { user = "admin", password = var.password } }
resource "random_password" "made" {
  length  = 16
  special = false
  keepers = { item = terraform_data.item.id }
}
output "login" {
  value     = "${var.password}:${random_password.made.result}"
  sensitive = true
}
