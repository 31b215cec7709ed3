# Tests and queries lie in the folder, and no apply runs them. `init` installs the module and provider of a test.
engines: [terraform, opentofu]
totals: {change: 1}
