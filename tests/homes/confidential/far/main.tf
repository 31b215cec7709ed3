variable "password" { sensitive = true }
variable "of_web" {}

output "of_web" { value = "far from ${var.of_web}" }
