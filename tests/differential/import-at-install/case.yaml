# The first version imports, and the second drops the block and renames the resource. An uninstall destroys it.
engines: [terraform, opentofu]
totals: {move: 1}
