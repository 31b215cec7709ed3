terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "text" {}
variable "token" { sensitive = true }
action "local_command" "announce" {
  config {
    command   = "sh"
    arguments = ["-c", "cat >> @ROOT@/cloud/told"]
    stdin     = "${var.token}\n"
  }
}
resource "terraform_data" "item" {
  input = var.text
  lifecycle {
    action_trigger {
      events  = [after_create, after_update]
      actions = [action.local_command.announce]
    }
  }
}
