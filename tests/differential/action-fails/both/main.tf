terraform {
  required_providers {
    local = { source = "hashicorp/local" }
  }
}
variable "command" {}
action "local_command" "verify" {
  config { command = var.command }
}
resource "terraform_data" "item" {
  input = var.command
  lifecycle {
    action_trigger {
      events  = [after_update]
      actions = [action.local_command.verify]
    }
  }
}
