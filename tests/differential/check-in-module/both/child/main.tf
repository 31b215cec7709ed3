variable "size" {}
resource "terraform_data" "item" { input = var.size }

check "size" {
  assert {
    condition     = var.size < 5
    error_message = "The size ${var.size} is too large."
  }
}
