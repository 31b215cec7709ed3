# One resource goes from `count` to `for_each` and gains an instance. Another goes the other way.
engines: [terraform, opentofu]
totals: {move: 3, add: 1}
