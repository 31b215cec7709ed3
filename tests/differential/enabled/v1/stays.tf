resource "terraform_data" "stays" { count = 1 }
