# The id comes from a variable, and the module has another resource that is made.
engines: [terraform, opentofu]
variables: {id: existing-one}
totals: {import: 1, add: 1}
forget: ['module.child["a"].terraform_data.found']
