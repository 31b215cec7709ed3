# The block is in a child module that has two instances.
engines: [terraform, opentofu]
totals: {move: 2}
