# The value reaches AWS, and no state or plan.
engines: [terraform, opentofu]
variables: {password: first-password, revision: 1}
second_variables: {password: second-password, revision: 2}
secrets: [first-password, second-password]
totals: {change: 1}
