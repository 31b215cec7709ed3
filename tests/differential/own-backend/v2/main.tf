resource "terraform_data" "new" {}
resource "terraform_data" "found" {}

moved {
  from = terraform_data.old
  to   = terraform_data.new
}
import {
  to = terraform_data.found
  id = "existing-one"
}
