# Each key is moved, and then drifts, so kedge has to spell its address as the engine does.
engines: [terraform, opentofu]
before: {second_check: rm cloud/*}
variables:
  keys: ['${a}', '%{b}', '$${c}', 'say "d"', "new\nline", "tab\t", 'back\slash', 'ü 世界 🙂', "zero\u200bwidth", 'a.b["c"]', '']
totals: {move: 11}
drifted: [second_check]
