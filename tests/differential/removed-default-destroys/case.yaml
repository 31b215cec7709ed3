# With no `lifecycle`, Terraform destroys.
engines: [terraform]
totals: {destroy: 1}
