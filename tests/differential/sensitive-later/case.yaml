# Only the mark changes, and not the value.
engines: [terraform, opentofu]
totals: {change: 1}
