# One of two instances is moved to an index that the new `count` lacks.
engines: [terraform, opentofu]
totals: {move: 2, destroy: 1}
