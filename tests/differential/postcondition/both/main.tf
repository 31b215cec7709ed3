variable "size" { type = number }
resource "terraform_data" "item" {
  input = var.size
  lifecycle {
    postcondition {
      condition     = self.output < 5
      error_message = "The size is too large."
    }
  }
}
resource "terraform_data" "reader" { input = terraform_data.item.output }
