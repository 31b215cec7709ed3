# With no `lifecycle`, OpenTofu forgets.
engines: [opentofu]
totals: {forget: 1}
