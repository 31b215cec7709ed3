# The engine reads no hidden file, backup or subfolder as configuration.
engines: [terraform, opentofu]
totals: {change: 1}
