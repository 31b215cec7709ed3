resource "terraform_data" "gone" { input = "name" }
