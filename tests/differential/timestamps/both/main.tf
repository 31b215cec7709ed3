variable "text" {}
resource "terraform_data" "always" { triggers_replace = timestamp() }
resource "terraform_data" "once" {
  input            = var.text
  triggers_replace = plantimestamp()
  lifecycle { ignore_changes = [triggers_replace] }
}
