# A variable changes, and nothing else does.
engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
