resource "terraform_data" "item" { input = ["one", path.root, path.module] }
