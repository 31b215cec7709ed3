resource "terraform_data" "found" {}

import {
  to = terraform_data.found
  id = "existing-one"
}
