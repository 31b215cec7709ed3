# With no `lifecycle`, OpenTofu forgets.
engines: [opentofu]
restore: true
totals: {forget: 1}
