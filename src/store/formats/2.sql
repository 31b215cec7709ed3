-- Format 2.

-- A check only looks. It says nothing of a deployment's health, and other runs wait for it.
ALTER TABLE executions ADD COLUMN is_check INTEGER NOT NULL DEFAULT FALSE;
