terraform {
  encryption {
    key_provider "pbkdf2" "first" {
      passphrase = "the-first-passphrase"
      iterations = 200000
    }
    method "aes_gcm" "first" { keys = key_provider.pbkdf2.first }
    key_provider "pbkdf2" "second" {
      passphrase = "the-second-passphrase"
      iterations = 200000
    }
    method "aes_gcm" "second" { keys = key_provider.pbkdf2.second }
    state {
      method = method.aes_gcm.first
      fallback { method = method.aes_gcm.second }
    }
  }
}
