terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
resource "terraform_data" "item" { input = provider::terraform::encode_tfvars({ size = 1 }) }
