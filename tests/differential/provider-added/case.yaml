# The rollback has to destroy a resource whose provider the first version does not name.
engines: [terraform, opentofu]
totals: {add: 1}
