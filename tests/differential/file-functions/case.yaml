# Only files that the module reads change.
engines: [terraform, opentofu]
totals: {change: 1}
