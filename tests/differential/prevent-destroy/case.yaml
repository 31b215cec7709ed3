# The engine refuses to destroy what the second version adds while that is in force. The first version lacks the rule.
engines: [terraform, opentofu]
totals: {add: 1}
