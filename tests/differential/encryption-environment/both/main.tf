variable "text" {}
resource "terraform_data" "item" { input = var.text }
output "text" { value = terraform_data.item.output }
