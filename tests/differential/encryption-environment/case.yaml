# The module does not mention encryption.
engines: [opentofu]
environment:
  TF_ENCRYPTION: |
    key_provider "pbkdf2" "key" {
      passphrase = "the-first-passphrase"
      iterations = 200000
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.main }
secrets: [the-first-passphrase]
variables: {text: one}
second_variables: {text: two}
totals: {change: 1}
