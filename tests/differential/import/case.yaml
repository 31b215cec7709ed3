# One resource is imported as it is, one is changed on the way, and one is made beside them.
engines: [terraform, opentofu]
also_without_plan: true
totals: {import: 2, change: 1, add: 1}
forget: [terraform_data.found, terraform_data.changed]
