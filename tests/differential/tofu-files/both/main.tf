variable "value" { type = string }
resource "terraform_data" "for_terraform" { input = var.value }
output "reader" { value = "Terraform" }
