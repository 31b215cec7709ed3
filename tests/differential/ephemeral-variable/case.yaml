# No plan holds the token, so every apply must be given it.
engines: [terraform, opentofu]
also_without_plan: true
variables: {token: first-token, text: one}
second_variables: {token: second-token, text: two}
secrets: [first-token, second-token]
totals: {add: 1, destroy: 1}
