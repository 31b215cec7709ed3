-- Format 1. A column of type BLOB is encrypted. Times are milliseconds since 1970.

CREATE TABLE key_check (sealed BLOB NOT NULL) STRICT;

CREATE TABLE blobs (
    id      TEXT PRIMARY KEY,
    content BLOB NOT NULL
) STRICT;

CREATE TABLE secrets (
    key        TEXT PRIMARY KEY,
    value      BLOB NOT NULL,
    hidden     INTEGER NOT NULL,
    visibility TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;

CREATE TABLE blueprints (
    id         TEXT PRIMARY KEY,
    archive    TEXT NOT NULL REFERENCES blobs,
    details    BLOB NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- A deleted deployment keeps its row, without its plan, so that its state history has an owner.
CREATE TABLE deployments (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL,
    blueprint_id TEXT NOT NULL,
    details      BLOB NOT NULL,
    plan         BLOB,
    created_at   INTEGER NOT NULL,
    deleted_at   INTEGER
) STRICT;
CREATE UNIQUE INDEX live_deployments ON deployments (id) WHERE deleted_at IS NULL;

-- The consumer reads the provider's capabilities, or has it as its environment.
CREATE TABLE dependencies (
    provider INTEGER NOT NULL REFERENCES deployments,
    consumer INTEGER NOT NULL REFERENCES deployments,
    PRIMARY KEY (provider, consumer)
) STRICT;

-- The blobs that a deployment's plugin records may refer to.
CREATE TABLE deployment_blobs (
    deployment INTEGER NOT NULL REFERENCES deployments,
    blob       TEXT NOT NULL REFERENCES blobs,
    PRIMARY KEY (deployment, blob)
) STRICT;
CREATE INDEX deployment_blobs_by_blob ON deployment_blobs (blob);

CREATE TABLE instances (
    deployment INTEGER NOT NULL REFERENCES deployments,
    id         TEXT NOT NULL,
    node_id    TEXT NOT NULL,
    position   INTEGER NOT NULL,
    groups     TEXT NOT NULL,
    state      TEXT NOT NULL,
    links      TEXT NOT NULL,
    record     BLOB,
    PRIMARY KEY (deployment, id)
) STRICT;

-- A row for each key: writers of different keys never collide, and a reader loads only what it asks for.
CREATE TABLE runtime_properties (
    deployment INTEGER NOT NULL,
    instance   TEXT NOT NULL,
    name       TEXT NOT NULL,
    value      BLOB NOT NULL,
    PRIMARY KEY (deployment, instance, name),
    FOREIGN KEY (deployment, instance) REFERENCES instances ON DELETE CASCADE
) STRICT;

CREATE TABLE states (
    deployment   INTEGER NOT NULL REFERENCES deployments,
    instance     TEXT NOT NULL,
    version      INTEGER NOT NULL,
    node_id      TEXT NOT NULL,
    blob         TEXT NOT NULL REFERENCES blobs,
    lineage      TEXT NOT NULL,
    serial       INTEGER NOT NULL,
    resources    INTEGER NOT NULL,
    secrets      BLOB NOT NULL,
    applied      INTEGER NOT NULL,
    execution_id TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    PRIMARY KEY (deployment, instance, version)
) STRICT;
CREATE INDEX states_by_blob ON states (blob);

CREATE TABLE executions (
    id          TEXT PRIMARY KEY,
    deployment  INTEGER NOT NULL REFERENCES deployments,
    workflow_id TEXT NOT NULL,
    is_system   INTEGER NOT NULL,
    parameters  BLOB NOT NULL,
    status      TEXT NOT NULL,
    error       BLOB,
    created_by  TEXT NOT NULL,
    created_at  INTEGER NOT NULL,
    ended_at    INTEGER
) STRICT;
CREATE INDEX executions_by_deployment ON executions (deployment);
CREATE INDEX active_executions ON executions (id) WHERE ended_at IS NULL;

-- `succeeded` is null while the task runs.
CREATE TABLE tasks (
    execution      TEXT NOT NULL REFERENCES executions ON DELETE CASCADE,
    key            TEXT NOT NULL,
    instance       TEXT NOT NULL,
    operation      TEXT NOT NULL,
    implementation TEXT NOT NULL,
    succeeded      INTEGER,
    PRIMARY KEY (execution, key)
) STRICT;
CREATE INDEX running_tasks ON tasks (execution) WHERE succeeded IS NULL;

CREATE TABLE events (
    id        INTEGER PRIMARY KEY,
    execution TEXT NOT NULL REFERENCES executions ON DELETE CASCADE,
    event     BLOB NOT NULL
) STRICT;
CREATE INDEX events_by_execution ON events (execution);
