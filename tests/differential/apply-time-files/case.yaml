# A resource keeps a file in the module's folder, and must find it there at each later run.
engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
totals: {add: 1, destroy: 1}
