
-- The variables that a Module's source has been found to call sensitive.
CREATE TABLE sensitive_variables (
    deployment INTEGER NOT NULL REFERENCES deployments,
    node_id    TEXT NOT NULL,
    name       TEXT NOT NULL,
    PRIMARY KEY (deployment, node_id, name)
) STRICT;

-- Those that may have stored a confidential value without its mark, as all of an earlier format may.
CREATE TABLE unmarked_deployments (deployment INTEGER PRIMARY KEY REFERENCES deployments) STRICT;
INSERT INTO unmarked_deployments (deployment) SELECT key FROM deployments;
