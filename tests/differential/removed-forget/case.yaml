# The file stays when its resource is forgotten, and so does what the module held.
engines: [terraform, opentofu]
totals: {forget: 2}
