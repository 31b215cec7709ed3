# Only a variable changes, and it chooses the child module.
engines: [terraform]
also_without_plan: true
variables: {flavour: small}
second_variables: {flavour: large}
totals: {change: 1}
