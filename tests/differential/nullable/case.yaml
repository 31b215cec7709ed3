# A null takes the default of one variable, and replaces that of the other.
engines: [terraform, opentofu]
variables: {strict: given, lax: given}
second_variables: {strict: null, lax: null}
totals: {change: 1}
