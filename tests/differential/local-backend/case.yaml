# The module keeps its state in a file of its own choice.
engines: [terraform, opentofu]
totals: {move: 1, import: 1}
forget: [terraform_data.found]
