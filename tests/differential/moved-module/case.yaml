# A module call is renamed, another gains a key, and a resource goes into a module.
engines: [terraform, opentofu]
also_without_plan: true
totals: {move: 5}
