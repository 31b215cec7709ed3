# Each variable is set in one more place than the last, and is named for the place that wins.
engines: [terraform, opentofu]
environment: {TF_VAR_environment: environment, TF_VAR_tfvars: environment, TF_VAR_given: environment}
variables: {given: given}
totals: {change: 1}
