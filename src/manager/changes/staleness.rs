//! Tells that a plan is out of date, and stores that: it stays so, even if what has changed is changed back.

use super::plans::check_is_open;
use crate::executor::Deployment;
use crate::manager::Plans;
use crate::model::{Error, ErrorKind, ExecutionStatus, Result};
use crate::store::{PlanStatus, Read, StoredDeployment, StoredPlan};

impl Plans<'_> {
    /// Marks stale plans before a change, which could otherwise undo what has outdated them unnoticed.
    pub(super) fn note_stale_plans(&self, deployment: &StoredDeployment) -> Result<()> {
        let is_own = |read: &Read| matches!(read, Read::Capability(id, _) if *id == deployment.id);
        self.note_stale_among(|plan| {
            plan.deployment == deployment.key || plan.details.basis.reads.iter().any(|(read, _)| is_own(read))
        })
    }

    /// Marks stale the plans that read this secret, before it is set.
    pub(in crate::manager) fn note_stale_readers(&self, key: &str) -> Result<()> {
        let secret = Read::Secret(key.to_owned());
        self.note_stale_among(|plan| plan.details.basis.reads.iter().any(|(read, _)| *read == secret))
    }

    fn note_stale_among(&self, is_affected: impl Fn(&StoredPlan) -> bool) -> Result<()> {
        let manager = self.unscoped();
        let mut plans = manager.store.open_plans(None)?.into_iter().filter(is_affected);
        plans.try_for_each(|plan| manager.plans().as_it_stands(plan).map(drop))
    }

    /// Tells that it is stale, though nobody has tried to use it yet.
    pub(super) fn as_it_stands(&self, mut plan: StoredPlan) -> Result<StoredPlan> {
        if !plan.status.is_open() {
            return Ok(plan);
        }
        let Some(id) = &plan.execution_id else {
            let deployment = self.deployments().load(&self.deployments().get(&plan.deployment_id)?)?;
            let changes = self.changes_since(&plan.details.basis, &deployment)?;
            return if changes.is_empty() { Ok(plan) } else { self.mark_stale(&plan.id, None, changes) };
        };
        match self.store.execution_status(id)? {
            Some(ExecutionStatus::Terminated) => plan.status = PlanStatus::Applied,
            Some(status) if status.is_active() || self.executions().may_go_on(id)? => {}
            _ => (plan.status, plan.details.stale_because) = (PlanStatus::Stale, vec![unfinished(id)]),
        }
        Ok(plan)
    }

    pub(super) fn check_is_current(&self, plan: &StoredPlan, deployment: &Deployment) -> Result<()> {
        let changes = self.changes_since(&plan.details.basis, deployment)?;
        if changes.is_empty() { Ok(()) } else { check_is_open(&self.mark_stale(&plan.id, None, changes)?) }
    }

    /// Marks as stale the plan that an execution is applying, and returns the error that says so.
    pub(super) fn refuse_as_stale(&self, plan: &StoredPlan, because: Vec<String>) -> Error {
        self.mark_stale(&plan.id, plan.execution_id.as_ref(), because)
            .map_or_else(|error| error, |plan| out_of_date(&plan))
    }

    /// It is left alone if another execution than `taken_by` has just begun to apply it, and so made the changes.
    fn mark_stale(&self, id: &str, taken_by: Option<&String>, because: Vec<String>) -> Result<StoredPlan> {
        self.store.amend_plan(id, |plan| {
            if plan.status.is_open() && plan.execution_id.as_ref() == taken_by {
                (plan.status, plan.details.stale_because) = (PlanStatus::Stale, because);
            }
            Ok(())
        })
    }
}

pub(super) fn unfinished(execution_id: &str) -> String {
    format!("execution {execution_id} began to apply it, and did not finish")
}

pub(super) fn out_of_date(plan: &StoredPlan) -> Error {
    Error::new(format!("plan {} is out of date (stale), so nothing is changed", plan.id))
        .kind(ErrorKind::Stale)
        .detail(plan.details.stale_because.join("\n"))
        .help(format!("make a new one: kedge plan {}", plan.deployment_id))
}
