engines: [terraform, opentofu]
variables: {names: [a], token: only-token}
second_variables: {names: [a, b]}
secrets: [only-token]
totals: {move: 1, add: 1}
