variable "text" {}
resource "terraform_data" "item" { input = var.text }

check "health" {
  data "local_file" "health" { filename = "@ROOT@/cloud/health" }
  assert {
    condition     = data.local_file.health.content == "up"
    error_message = "The service is down."
  }
}
