# The first version already has a block, and the second adds two links to it.
# A resource can be moved from one place only, so the way back replaces the first version's block.
engines: [terraform, opentofu]
also_without_plan: true
totals: {move: 1}
