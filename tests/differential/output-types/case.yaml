# Only the type of an output changes.
engines: [terraform]
