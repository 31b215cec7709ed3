data "local_file" "setting" { filename = "@ROOT@/cloud/setting" }
resource "terraform_data" "first" { input = data.local_file.setting.content }
resource "terraform_data" "second" { input = terraform_data.first.id }
