# The module has no `.tf` file, and the second version is JSON.
engines: [opentofu]
totals: {move: 1}
