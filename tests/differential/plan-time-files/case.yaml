# A data source writes a file into the module's folder during the plan, as `archive_file` does. The apply reads it.
engines: [terraform, opentofu]
variables: {text: one}
second_variables: {text: two}
totals: {add: 1, destroy: 1}
