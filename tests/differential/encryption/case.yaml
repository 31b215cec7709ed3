# State and plan are encrypted with a key that comes from a variable.
engines: [opentofu]
also_without_plan: true
variables: {passphrase: the-first-passphrase}
secrets: [the-first-passphrase]
before: {second_check: rm cloud/file}
totals: {move: 1, import: 1, add: 1}
drifted: [second_check]
forget: [terraform_data.found]
