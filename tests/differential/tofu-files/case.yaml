# OpenTofu reads `main.tofu` in place of `main.tf`, where the variable has another type. Terraform does not read it.
engines: [terraform, opentofu]
variables: {value: '["one"]'}
second_variables: {value: '["two"]'}
totals: {change: 1}
