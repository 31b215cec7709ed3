resource "terraform_data" "new" {}
resource "terraform_data" "found" {}
resource "local_file" "file" {
  filename = "@ROOT@/cloud/file"
  content  = "added"
}
output "id" { value = terraform_data.new.id }

moved {
  from = terraform_data.old
  to   = terraform_data.new
}
import {
  to = terraform_data.found
  id = "existing-one"
}
