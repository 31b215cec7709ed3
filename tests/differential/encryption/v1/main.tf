resource "terraform_data" "old" {}
output "id" { value = terraform_data.old.id }
