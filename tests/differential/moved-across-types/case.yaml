# The null provider cannot take a resource back, so by hand only the earlier state undoes the move.
engines: [terraform, opentofu]
totals: {move: 1}
restore: true
