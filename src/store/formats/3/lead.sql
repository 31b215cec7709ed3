-- The record of an instance that an update has removed. A rollback that brings the instance back needs it.
CREATE TABLE removed_instances (
    deployment INTEGER NOT NULL REFERENCES deployments,
    id         TEXT NOT NULL,
    record     BLOB NOT NULL,
    PRIMARY KEY (deployment, id)
) STRICT;
