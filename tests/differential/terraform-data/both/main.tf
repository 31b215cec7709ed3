variable "value" {}
resource "terraform_data" "changed" { input = var.value }
resource "terraform_data" "replaced" { triggers_replace = var.value }
output "value" { value = terraform_data.changed.output }
output "nothing" { value = null }
