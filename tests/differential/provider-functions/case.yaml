# The providers have no resource here, and the second version is the first to need `local`.
engines: [terraform, opentofu]
totals: {change: 1}
