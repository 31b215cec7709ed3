engines: [terraform, opentofu]
variables: {password: first-password}
second_variables: {password: second-password}
secrets: [first-password, second-password]
totals: {add: 2, destroy: 2}
