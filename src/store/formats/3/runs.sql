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
