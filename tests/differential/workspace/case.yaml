engines: [terraform, opentofu]
workspace: staging
totals: {move: 1}
