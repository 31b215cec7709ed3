data "local_file" "setting" { filename = "@ROOT@/cloud/setting" }
resource "terraform_data" "item" {}
output "setting" { value = data.local_file.setting.content }
