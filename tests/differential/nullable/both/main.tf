variable "strict" {
  default  = "default"
  nullable = false
}
variable "lax" { default = "default" }
resource "terraform_data" "item" { input = [var.strict, var.lax] }
output "lax" { value = var.lax }
