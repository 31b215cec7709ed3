variable "least" { type = number }
variable "most" {
  type = number
  validation {
    condition     = var.most >= var.least
    error_message = "The most is below the least."
  }
}
resource "terraform_data" "item" { input = [var.least, var.most] }
