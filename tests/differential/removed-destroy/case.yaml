# The block's provisioner runs when the resource is destroyed.
engines: [terraform, opentofu]
totals: {destroy: 1}
