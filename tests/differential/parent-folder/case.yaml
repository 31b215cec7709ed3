# The root module calls one that is outside its folder, and only that one changes.
engines: [terraform, opentofu]
root: envs/dev
totals: {change: 1}
