engines: [opentofu]
variables: {stage: prod, text: one}
second_variables: {text: two}
totals: {change: 1}
