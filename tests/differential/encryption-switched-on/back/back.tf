terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = "the-first-passphrase"
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
    method "unencrypted" "before" {}
    state {
      method = method.unencrypted.before
      fallback { method = method.aes_gcm.main }
    }
  }
}
