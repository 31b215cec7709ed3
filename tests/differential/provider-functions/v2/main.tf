terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
resource "terraform_data" "item" { input = provider::local::direxists("@ROOT@/cloud") }
