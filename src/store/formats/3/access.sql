-- The tags that a worker's token may serve, as a JSON list. Empty until it is bound.
ALTER TABLE tokens ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';

-- The id of the deployment whose operation created it.
ALTER TABLE secrets ADD COLUMN made_by TEXT;

-- Hashes of the functions that read beyond a deployment, and were inputs of its operations on workers.
CREATE TABLE given_functions (
    deployment INTEGER NOT NULL REFERENCES deployments,
    hash       TEXT NOT NULL,
    PRIMARY KEY (deployment, hash)
) STRICT;

-- Who last resumed an execution, when and where.
CREATE TABLE resumptions (
    execution TEXT PRIMARY KEY REFERENCES executions ON DELETE CASCADE,
    details   TEXT NOT NULL
) STRICT;
