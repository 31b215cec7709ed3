module "old" { source = "./pair" }
module "keyed" { source = "./pair" }
resource "terraform_data" "loose" {}
