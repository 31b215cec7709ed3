# The second version undoes the first one's rename, so the first already has the block that a rollback needs.
engines: [terraform, opentofu]
totals: {move: 1}
