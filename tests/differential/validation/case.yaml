# A rule of one variable reads another.
engines: [terraform, opentofu]
variables: {least: 1, most: 3}
second_variables: {least: 5}
fails: [plan]
says: {plan: The most is below the least.}
