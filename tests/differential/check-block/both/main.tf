variable "size" { type = number }
resource "terraform_data" "item" { input = var.size }

check "size" {
  assert {
    condition     = terraform_data.item.input < 5
    error_message = "The size is too large."
  }
}
