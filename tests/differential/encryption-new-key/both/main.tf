resource "terraform_data" "item" {}
output "id" { value = terraform_data.item.id }
