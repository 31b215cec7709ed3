# The null provider cannot take a resource back, so the rollback must fail and leave it alone.
engines: [terraform, opentofu]
totals: {move: 1}
fails: [rollback]
