# OpenTofu lists the resource as opened in every plan. There is real drift beside it.
engines: [terraform, opentofu]
before: {second_check: rm cloud/file}
variables: {text: one}
second_variables: {text: two}
totals: {add: 1, destroy: 1}
drifted: [second_check]
