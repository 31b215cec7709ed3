variable "size" { type = number }
resource "terraform_data" "item" {
  input = var.size
  lifecycle {
    precondition {
      condition     = var.size < 5
      error_message = "The size is too large."
    }
  }
}
output "size" {
  value = terraform_data.item.output
  precondition {
    condition     = var.size > 0
    error_message = "The size is too small."
  }
}
