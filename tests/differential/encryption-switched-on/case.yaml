# The first version cannot read the state that the second leaves, so the rollback must fail and lose nothing.
engines: [opentofu]
totals: {change: 1}
fails: [rollback]
