# Overrides apply in the order of their names. One changes a variable's type, and another marks it as sensitive.
engines: [terraform, opentofu]
variables: {names: '["not", "a list"]', token: only-token}
secrets: [only-token]
totals: {change: 1}
