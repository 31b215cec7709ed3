# Values of every type, some of which change their type.
engines: [terraform, opentofu]
variables:
  value: {text: '${a} %{b} "c" ü', number: 9007199254740993, list: [1, two, null], empty: {}}
second_variables:
  value: [true, 1.5, {nested: []}]
totals: {change: 1, add: 1, destroy: 1}
