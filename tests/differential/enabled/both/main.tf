variable "second" { type = bool }
resource "terraform_data" "comes" {
  lifecycle { enabled = var.second }
}
resource "terraform_data" "goes" {
  lifecycle { enabled = !var.second }
}
module "goes" {
  source = "./child"
  lifecycle { enabled = !var.second }
}
