variable "stage" { type = string }
variable "text" {}
terraform {
  backend "http" { address = "@BACKEND@/${var.stage}" }
}
resource "terraform_data" "item" { input = var.text }
