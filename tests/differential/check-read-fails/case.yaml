# The check's data source cannot be read for a while. That is a warning, and the check has failed.
engines: [terraform, opentofu]
before:
  install: printf up > cloud/health
  first_check: rm cloud/health
  rollback: printf up > cloud/health
variables: {text: one}
second_variables: {text: two}
totals: {change: 1}
drifted: [first_check, second_check]
