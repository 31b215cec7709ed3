# The plan fails, though the engine still writes a plan file.
engines: [terraform, opentofu]
variables: {size: 1}
second_variables: {size: 9}
fails: [plan]
says: {plan: The size is too large.}
