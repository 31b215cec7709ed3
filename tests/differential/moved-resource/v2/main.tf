resource "terraform_data" "new" { input = "same" }
resource "terraform_data" "new_changed" { input = "two" }
resource "terraform_data" "new_replaced" { triggers_replace = "two" }
output "id" { value = terraform_data.new.id }

moved {
  from = terraform_data.old
  to   = terraform_data.new
}
moved {
  from = terraform_data.old_changed
  to   = terraform_data.new_changed
}
moved {
  from = terraform_data.old_replaced
  to   = terraform_data.new_replaced
}
