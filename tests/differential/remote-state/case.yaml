# The module reads another state, which changes.
engines: [terraform, opentofu]
before:
  install: |
    mkdir other && cd other
    echo 'variable "text" {}' > main.tf && echo 'output "text" { value = var.text }' >> main.tf
    $(command -v terraform || command -v tofu) apply -auto-approve -var text=one
  first_check: cd other && $(command -v terraform || command -v tofu) apply -auto-approve -var text=two
second_variables: {unused: two}
totals: {change: 1}
drifted: [first_check]
