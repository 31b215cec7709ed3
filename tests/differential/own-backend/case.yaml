# A move and an import are undone in a state that kedge does not keep.
engines: [terraform, opentofu]
also_without_plan: true
totals: {move: 1, import: 1}
forget: [terraform_data.found]
