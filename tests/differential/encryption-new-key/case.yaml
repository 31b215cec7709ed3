# Only the key changes. The plan has nothing to do, yet its apply must write the state with the new key.
# Each version can read what the other wrote.
engines: [opentofu]
