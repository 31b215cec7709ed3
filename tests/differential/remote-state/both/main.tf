variable "unused" { default = "one" }
data "terraform_remote_state" "other" {
  backend = "local"
  config  = { path = "@ROOT@/other/terraform.tfstate" }
}
resource "terraform_data" "item" { input = data.terraform_remote_state.other.outputs.text }
