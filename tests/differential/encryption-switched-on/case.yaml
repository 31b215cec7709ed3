# The first version cannot read the state that the second leaves, so the way back has to decrypt it.
engines: [opentofu]
totals: {change: 1}
