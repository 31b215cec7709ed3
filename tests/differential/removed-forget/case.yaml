# The file stays when its resource is forgotten, and so does what the module held.
engines: [terraform, opentofu]
restore: true
totals: {forget: 2}
