resource "terraform_data" "item" { input = file("${path.module}/notes/text") }
