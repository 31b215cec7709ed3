# The check's data source is read at every plan, which is no change. Its assertion fails for a while.
engines: [terraform, opentofu]
before:
  install: printf up > cloud/health
  second_check: printf down > cloud/health
  rollback: printf up > cloud/health
variables: {text: one}
second_variables: {text: two}
totals: {change: 1}
drifted: [second_check]
says: {second_check: The service is down.}
