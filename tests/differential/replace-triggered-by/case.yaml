engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
totals: {change: 1, add: 1, destroy: 1}
