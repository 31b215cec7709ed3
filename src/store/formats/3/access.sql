-- The tags that a worker's token may serve, as a JSON list. Empty until it is bound.
ALTER TABLE tokens ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
