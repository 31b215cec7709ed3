# The engine reads no hidden file, backup or subfolder as configuration. `.terraformignore` has no bearing on a local run.
engines: [terraform, opentofu]
totals: {change: 1}
