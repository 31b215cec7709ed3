# The move is stored, and then a provisioner fails.
engines: [terraform, opentofu]
totals: {move: 1, add: 1}
fails: [apply]
