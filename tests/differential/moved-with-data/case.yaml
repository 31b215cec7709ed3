# The module that moves holds a data source and a reader of it.
engines: [terraform, opentofu]
totals: {move: 2}
before: {install: printf one > cloud/setting}
