# Every apply remakes this resource, which kedge does not call drift.
engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
not_drift: [terraform_data.always]
totals: {change: 1, add: 1, destroy: 1}
