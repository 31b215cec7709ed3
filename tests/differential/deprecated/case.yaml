engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
totals: {change: 1}
