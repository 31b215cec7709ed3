variable "names" { type = list(string) }
variable "token" {}
resource "terraform_data" "item" { input = "base" }
resource "terraform_data" "login" { triggers_replace = var.token }
output "names" { value = var.names }
