variable "names" { type = string }
variable "token" { sensitive = true }
resource "terraform_data" "item" { input = "override" }
