CREATE INDEX plans_by_execution ON plans (execution);
