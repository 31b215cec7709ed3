# The log in `cloud/order` shows that each new object comes before the old one goes.
engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
totals: {add: 1, destroy: 1}
