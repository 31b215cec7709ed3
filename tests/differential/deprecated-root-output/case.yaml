# The state holds the note.
engines: [opentofu]
