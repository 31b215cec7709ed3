variable "environment" {}
variable "tfvars" {}
variable "auto" {}
variable "given" {}
resource "terraform_data" "item" { input = [var.environment, var.tfvars, var.auto, var.given] }
