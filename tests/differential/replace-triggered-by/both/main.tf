variable "text" {}
resource "terraform_data" "trigger" { input = var.text }
resource "terraform_data" "follower" {
  lifecycle { replace_triggered_by = [terraform_data.trigger] }
}
