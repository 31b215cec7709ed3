# The variable has no default, and passes through a child module.
engines: [terraform, opentofu]
quick: true
variables: {token: first-token, text: one}
second_variables: {token: second-token, text: two}
secrets: [first-token, second-token]
totals: {add: 1, destroy: 1}
