resource "terraform_data" "found" {}
resource "terraform_data" "changed" { input = "new" }
resource "terraform_data" "made" {}

import {
  to = terraform_data.found
  id = "existing-one"
}
import {
  to = terraform_data.changed
  id = "existing-two"
}
