# The check is in a child module with two instances. The assertion of one fails.
engines: [terraform, opentofu]
variables: {sizes: {a: 1, b: 2}}
second_variables: {sizes: {a: 1, b: 9}}
totals: {change: 1}
drifted: [second_check]
says: {second_check: The size 9 is too large.}
