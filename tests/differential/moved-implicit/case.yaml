# The engine moves an instance by itself when `count` comes or goes.
engines: [terraform, opentofu]
totals: {move: 2, add: 1}
