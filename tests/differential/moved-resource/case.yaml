# One resource is only renamed. Another is renamed and changed, and a third renamed and replaced.
engines: [terraform, opentofu]
also_without_plan: true
totals: {move: 3, change: 1, add: 1, destroy: 1}
