resource "terraform_data" "found" {}
resource "terraform_data" "broken" {
  depends_on = [terraform_data.found]
  provisioner "local-exec" { command = "false" }
}

import {
  to = terraform_data.found
  id = "existing-one"
}
