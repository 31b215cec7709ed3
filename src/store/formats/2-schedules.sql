-- Schedules. The plain columns after `details` repeat the parts of it that a server searches by.
CREATE TABLE schedules (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    deployment INTEGER NOT NULL REFERENCES deployments,
    name       TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    details    BLOB NOT NULL,
    due_at     INTEGER,
    paced_at   INTEGER,
    running    TEXT,
    UNIQUE (deployment, name)
) STRICT;
CREATE INDEX due_schedules ON schedules (due_at, deployment) WHERE due_at IS NOT NULL;
CREATE INDEX paced_schedules ON schedules (paced_at) WHERE paced_at IS NOT NULL;
CREATE INDEX running_schedules ON schedules (running) WHERE running IS NOT NULL;

CREATE TABLE scheduled_executions (
    execution     TEXT PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
    scheduled_for INTEGER NOT NULL
) STRICT;
