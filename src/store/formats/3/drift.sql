-- A verdict is worked out from `standing`, which has each instance's latest result.
ALTER TABLE drift_verdicts DROP COLUMN status;
ALTER TABLE drift_verdicts DROP COLUMN checked_at;
