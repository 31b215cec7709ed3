# The condition fails only after the resource has changed, and its reader is left as it was.
engines: [terraform, opentofu]
variables: {size: 1}
second_variables: {size: 9}
totals: {change: 2}
fails: [apply]
says: {apply: The size is too large.}
