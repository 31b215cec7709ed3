# The import is stored, and then a provisioner fails.
engines: [terraform, opentofu]
totals: {import: 1, add: 1}
fails: [apply]
forget: [terraform_data.found]
