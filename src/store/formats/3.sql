-- Format 3.

-- The tags that a worker's token may serve, as a JSON list. Empty until it is bound.
ALTER TABLE tokens ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';

-- What a scoped token may reach, as JSON.
ALTER TABLE tokens ADD COLUMN scope TEXT NOT NULL DEFAULT 'null';

-- A deployment that has run the code of a scoped token, with that token's scope as JSON.
CREATE TABLE bound_deployments (
    deployment INTEGER PRIMARY KEY REFERENCES deployments,
    scope      TEXT NOT NULL
) STRICT;

-- The deployment whose operation created it.
ALTER TABLE secrets ADD COLUMN made_by INTEGER;

-- Who last resumed it.
ALTER TABLE executions ADD COLUMN resumed_by TEXT;

-- The execution whose Component or SharedResource has started it.
ALTER TABLE executions ADD COLUMN part_of TEXT;

-- A verdict is worked out from `standing`, which has each instance's latest result.
ALTER TABLE drift_verdicts DROP COLUMN status;
ALTER TABLE drift_verdicts DROP COLUMN checked_at;

-- The record of an instance that an update has removed. A rollback that brings the instance back needs it.
CREATE TABLE removed_instances (
    deployment INTEGER NOT NULL REFERENCES deployments,
    id         TEXT NOT NULL,
    record     BLOB NOT NULL,
    PRIMARY KEY (deployment, id)
) STRICT;

CREATE INDEX plans_by_execution ON plans (execution);

-- An execution that cannot be resumed, because `later` has changed its deployment since.
CREATE TABLE overtaken_executions (
    execution TEXT PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
    later     TEXT NOT NULL
) STRICT;

-- Of an earlier run, it is only known whether it got further than planning.
INSERT INTO overtaken_executions
SELECT e.id, min(l.id) FROM executions e JOIN executions l ON l.deployment = e.deployment
WHERE e.status != 'terminated' AND NOT (l.is_system OR l.is_check OR l.is_dry_run)
  AND (l.rowid > e.rowid OR l.ended_at > e.ended_at)
  AND (l.status = 'terminated' OR EXISTS (SELECT 1 FROM tasks WHERE execution = l.id AND key NOT LIKE 'plan%'))
GROUP BY e.id;

-- Written before the execution itself, so that one which is killed at once is still known to be for a plan.
CREATE TABLE plans_to_apply (
    execution       TEXT PRIMARY KEY,
    plan            TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
    allow_protected INTEGER NOT NULL
) STRICT;
CREATE INDEX plans_to_apply_by_plan ON plans_to_apply (plan);

-- The variables that a Module's source has been found to call sensitive.
CREATE TABLE sensitive_variables (
    deployment INTEGER NOT NULL REFERENCES deployments,
    node_id    TEXT NOT NULL,
    name       TEXT NOT NULL,
    PRIMARY KEY (deployment, node_id, name)
) STRICT;

-- The sources that have been read for that, each by a hash of its location as written.
CREATE TABLE read_sources (
    deployment INTEGER NOT NULL REFERENCES deployments,
    node_id    TEXT NOT NULL,
    source     TEXT NOT NULL,
    PRIMARY KEY (deployment, node_id, source)
) STRICT;

-- Those that may have stored a confidential value without its mark, as all of an earlier format may.
CREATE TABLE unmarked_deployments (deployment INTEGER PRIMARY KEY REFERENCES deployments) STRICT;
INSERT INTO unmarked_deployments (deployment) SELECT key FROM deployments;

-- A large blob has empty content, and is made of chunks that others may share.
CREATE TABLE chunks (
    id      TEXT PRIMARY KEY,
    content BLOB NOT NULL
) STRICT;
CREATE TABLE blob_chunks (
    blob   TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE,
    place  INTEGER NOT NULL,
    chunk  TEXT NOT NULL REFERENCES chunks,
    length INTEGER NOT NULL,
    PRIMARY KEY (blob, place)
) STRICT, WITHOUT ROWID;
CREATE INDEX blob_chunks_by_chunk ON blob_chunks (chunk);
CREATE TRIGGER delete_unused_chunk AFTER DELETE ON blob_chunks BEGIN
    DELETE FROM chunks WHERE id = old.chunk AND NOT EXISTS (SELECT 1 FROM blob_chunks WHERE chunk = old.chunk);
END;

-- If this is set, the property is the blob in base64.
ALTER TABLE runtime_properties ADD COLUMN blob TEXT REFERENCES blobs;
CREATE INDEX runtime_properties_by_blob ON runtime_properties (blob) WHERE blob IS NOT NULL;

-- Resources that have gone from one Module's state to another's. A rollback to `latest_revision`, or to an earlier one,
-- takes them back.
CREATE TABLE transfers (
    id              INTEGER PRIMARY KEY,
    deployment      INTEGER NOT NULL REFERENCES deployments,
    latest_revision INTEGER NOT NULL,
    content         BLOB NOT NULL
) STRICT;

-- The commit and the pull request that a revision was made from, as JSON.
ALTER TABLE revisions ADD COLUMN provenance TEXT NOT NULL DEFAULT 'null';

-- What a pull-request trigger knows of its repository, and of each pull request. A settled one needs no more work.
CREATE TABLE repositories (
    trigger_name TEXT PRIMARY KEY REFERENCES triggers ON DELETE CASCADE,
    state        BLOB NOT NULL
) STRICT;
CREATE TABLE pull_requests (
    trigger_name TEXT NOT NULL REFERENCES triggers ON DELETE CASCADE,
    number       INTEGER NOT NULL,
    is_settled   INTEGER NOT NULL,
    details      BLOB NOT NULL,
    PRIMARY KEY (trigger_name, number)
) STRICT;

CREATE TABLE plugins (
    id      TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    archive TEXT NOT NULL REFERENCES blobs,
    details BLOB NOT NULL
) STRICT;
