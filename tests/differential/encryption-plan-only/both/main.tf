variable "text" {}
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "the-first-passphrase"
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
    plan { method = method.aes_gcm.main }
  }
}
resource "local_file" "file" {
  filename = "@ROOT@/cloud/file"
  content  = var.text
}
