# One data source waits for a dependency, and the other for its own argument.
engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
totals: {add: 1, destroy: 1, change: 2}
