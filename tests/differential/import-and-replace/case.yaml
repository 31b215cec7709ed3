# What was imported is replaced at once. The replacement is the module's own, so a rollback destroys it.
engines: [terraform, opentofu]
totals: {import: 1, add: 1, destroy: 1}
