-- Format 2. From here on `states.applied`, where it is not false, is a time.

-- A check only looks. It says nothing of a deployment's health, and other runs wait for it.
ALTER TABLE executions ADD COLUMN is_check INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE executions ADD COLUMN has_events INTEGER NOT NULL DEFAULT TRUE;
CREATE INDEX checks_by_deployment ON executions (deployment) WHERE is_check;
CREATE INDEX executions_to_prune ON executions (ended_at) WHERE has_events;

-- What the latest checks said of an instance, under Cloudify's names.
CREATE TABLE system_properties (
    deployment INTEGER NOT NULL,
    instance   TEXT NOT NULL,
    name       TEXT NOT NULL,
    value      BLOB NOT NULL,
    PRIMARY KEY (deployment, instance, name),
    FOREIGN KEY (deployment, instance) REFERENCES instances ON DELETE CASCADE
) STRICT;

-- `is_news` is for a report that differs from what was known before it.
CREATE TABLE drift_reports (
    id         INTEGER PRIMARY KEY,
    deployment INTEGER NOT NULL REFERENCES deployments,
    checked_at INTEGER NOT NULL,
    is_news    INTEGER NOT NULL,
    report     BLOB NOT NULL
) STRICT;
CREATE INDEX drift_reports_by_deployment ON drift_reports (deployment);
CREATE INDEX drift_reports_by_age ON drift_reports (checked_at);

-- What all checks so far add up to. It outlasts their reports.
CREATE TABLE drift_verdicts (
    deployment INTEGER PRIMARY KEY REFERENCES deployments,
    status     TEXT NOT NULL,
    checked_at INTEGER NOT NULL,
    standing   BLOB NOT NULL
) STRICT;

-- Alerts that have not been delivered. `webhook` is the hash of a URL.
CREATE TABLE alerts (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    webhook    TEXT NOT NULL,
    body       BLOB NOT NULL,
    refusals   INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX alerts_by_webhook ON alerts (webhook);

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

ALTER TABLE instances ADD COLUMN is_removed INTEGER NOT NULL DEFAULT FALSE;

-- How to go on with an execution that its workflow and parameters do not describe.
ALTER TABLE executions ADD COLUMN recipe BLOB;

-- The revision that it was last taken to, and whether a change has begun since.
ALTER TABLE deployments ADD COLUMN revision INTEGER;
ALTER TABLE deployments ADD COLUMN is_off_revision INTEGER NOT NULL DEFAULT FALSE;

-- `parent` is the revision that was in force before it.
CREATE TABLE revisions (
    deployment   INTEGER NOT NULL REFERENCES deployments,
    revision     INTEGER NOT NULL,
    parent       INTEGER,
    blueprint_id TEXT NOT NULL,
    execution_id TEXT NOT NULL,
    definition   BLOB NOT NULL,
    created_at   INTEGER NOT NULL,
    PRIMARY KEY (deployment, revision)
) STRICT;

-- `execution` is the one that has begun to apply it.
CREATE TABLE plans (
    id         TEXT PRIMARY KEY,
    deployment INTEGER NOT NULL REFERENCES deployments,
    status     TEXT NOT NULL,
    execution  TEXT,
    details    BLOB NOT NULL,
    recipe     BLOB NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX plans_by_deployment ON plans (deployment);
CREATE INDEX plans_by_age ON plans (created_at);

-- A hash of where in a backend its state is.
ALTER TABLE instances ADD COLUMN state_place TEXT;
CREATE UNIQUE INDEX instances_by_state_place ON instances (state_place) WHERE state_place IS NOT NULL;

-- How many resources it has, while kedge keeps no copy of its state.
ALTER TABLE instances ADD COLUMN resources INTEGER;

ALTER TABLE executions ADD COLUMN is_dry_run INTEGER NOT NULL DEFAULT FALSE;

-- How often a server has begun it. Zero once it has ended by itself, or if a command runs it.
ALTER TABLE executions ADD COLUMN served INTEGER NOT NULL DEFAULT 0;
CREATE INDEX served_executions ON executions (id) WHERE served > 0;

-- The name is the author of what is done with the token.
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT;

-- Logins to the console. `token` is the hash of the value that was given.
CREATE TABLE logins (
    hash       TEXT PRIMARY KEY,
    token      TEXT NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE triggers (
    name       TEXT PRIMARY KEY,
    deployment INTEGER NOT NULL REFERENCES deployments,
    details    BLOB NOT NULL
) STRICT;

-- The hash of each push that a trigger has acted on, so that none can be replayed.
CREATE TABLE pushes (
    trigger_name TEXT NOT NULL REFERENCES triggers ON DELETE CASCADE,
    hash         TEXT NOT NULL,
    PRIMARY KEY (trigger_name, hash)
) STRICT;

CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    author  TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL
) STRICT;

CREATE TABLE workers (
    id       TEXT PRIMARY KEY,
    token    TEXT NOT NULL,
    pulse    TEXT NOT NULL,
    heard_at INTEGER NOT NULL
) STRICT;

-- An attempt at an operation that is meant for a worker. It is deleted once its outcome has been taken.
CREATE TABLE dispatches (
    ticket     TEXT PRIMARY KEY,
    deployment INTEGER NOT NULL REFERENCES deployments,
    execution  TEXT NOT NULL,
    status     TEXT NOT NULL,
    token      TEXT,
    worker     TEXT,
    heard_at   INTEGER NOT NULL,
    stop       INTEGER
) STRICT;
CREATE INDEX dispatches_by_execution ON dispatches (execution);

-- Apart from the row above, which is written every second.
CREATE TABLE dispatch_orders (
    ticket  TEXT PRIMARY KEY REFERENCES dispatches ON DELETE CASCADE,
    details BLOB NOT NULL
) STRICT;

-- From a worker, by way of the server, to the kedge that runs the execution.
CREATE TABLE messages (
    ticket  TEXT NOT NULL REFERENCES dispatches ON DELETE CASCADE,
    number  INTEGER NOT NULL,
    reply   BLOB,
    message BLOB,
    PRIMARY KEY (ticket, number)
) STRICT;

-- It came from a worker that had been given up, and is the current state only once a user restores it.
ALTER TABLE states ADD COLUMN is_late INTEGER NOT NULL DEFAULT FALSE;
