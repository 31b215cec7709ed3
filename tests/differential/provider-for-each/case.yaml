# The state names a provider for each instance.
engines: [opentofu]
variables: {regions: [north]}
second_variables: {regions: [north, south]}
totals: {add: 1}
