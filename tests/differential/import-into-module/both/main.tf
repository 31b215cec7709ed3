variable "id" {}
resource "terraform_data" "own" {}
