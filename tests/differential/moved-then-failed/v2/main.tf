resource "terraform_data" "new" {}
resource "terraform_data" "broken" {
  depends_on = [terraform_data.new]
  provisioner "local-exec" { command = "false" }
}

moved {
  from = terraform_data.old
  to   = terraform_data.new
}
