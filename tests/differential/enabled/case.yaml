# One resource is switched on, a module is switched off, and a resource goes from `count` to `enabled`.
engines: [opentofu]
variables: {second: false}
second_variables: {second: true}
totals: {add: 1, destroy: 2, move: 1}
