engines: [opentofu]
quick: true
variables: {stage: prod, text: one}
second_variables: {text: two}
totals: {change: 1}
