variable "value" {}
resource "terraform_data" "for_opentofu" { input = var.value }
output "reader" { value = "OpenTofu" }
