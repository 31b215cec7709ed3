resource "terraform_data" "item" { input = ["two", path.root, path.module] }
