# The second version has an assertion that fails. That stops no apply, and is drift.
engines: [terraform, opentofu]
quick: true
variables: {size: 1}
second_variables: {size: 9}
totals: {change: 1}
drifted: [second_check]
says: {second_check: The size is too large.}
