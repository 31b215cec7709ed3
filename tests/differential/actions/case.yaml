# The action runs after each change, with a sensitive setting.
engines: [terraform]
variables: {text: one, token: first-token}
second_variables: {text: two, token: second-token}
secrets: [first-token, second-token]
totals: {change: 1}
says: {plan: announce}
