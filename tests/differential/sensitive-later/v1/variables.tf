variable "name" { default = "same" }
output "name" { value = var.name }
