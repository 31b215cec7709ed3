resource "terraform_data" "found" { triggers_replace = "new" }

import {
  to = terraform_data.found
  id = "existing-one"
}
