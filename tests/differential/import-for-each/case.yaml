# Two instances of a resource are imported, and join one that the first version made.
engines: [terraform, opentofu]
totals: {import: 2}
forget: ['terraform_data.item["a"]', 'terraform_data.item["b"]']
