variable "text" {}
terraform {
  backend "http" { address = "@BACKEND@/web" }
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "the-first-passphrase"
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.main }
  }
}
resource "terraform_data" "item" { input = var.text }
output "text" { value = terraform_data.item.output }
