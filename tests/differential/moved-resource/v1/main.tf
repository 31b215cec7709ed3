resource "terraform_data" "old" { input = "same" }
resource "terraform_data" "old_changed" { input = "one" }
resource "terraform_data" "old_replaced" { triggers_replace = "one" }
output "id" { value = terraform_data.old.id }
