//! Whether a deployment needs attention, and why.

use crate::manager::DriftChecks;
use crate::manager::{Deployments, Health};
use crate::model::{ExecutionStatus, Result, listing};
use crate::store::{DriftVerdict, Execution, PlanStatus, StoredDeployment, StoredPlan};

/// This says why a deployment needs a person's attention.
pub struct Attention {
    pub reason: String,
    /// The execution that has left the deployment so.
    pub execution_id: Option<String>,
}

impl Deployments<'_> {
    /// `is_installed` says that every instance is started.
    pub(super) fn health(
        &self,
        deployment: &StoredDeployment,
        is_installed: bool,
        drift: Option<&DriftVerdict>,
    ) -> Result<(Health, Option<Attention>)> {
        let mut latest = self.store.latest_execution(deployment.key)?;
        let mut which = "its latest run";
        let reason = loop {
            let Some(execution @ Execution { workflow_id, status, .. }) = &latest else {
                break "it has not been installed".to_owned();
            };
            match status {
                _ if status.is_active() => return Ok((Health::InProgress, None)),
                // A refresh, say, does not finish a change that an earlier run has left half done.
                ExecutionStatus::Terminated if is_installed => match self.unfinished_before(execution)? {
                    None => return Ok((Health::Good, None)),
                    unfinished => (latest, which) = (unfinished, "an unfinished change"),
                },
                _ if is_installed && DriftChecks::is_needless_repair(execution, drift) => {
                    return Ok((Health::Good, None));
                }
                ExecutionStatus::Terminated => {
                    break format!("{which}, `{workflow_id}`, has left nodes that are not installed");
                }
                ExecutionStatus::Cancelled => break format!("{which}, `{workflow_id}`, was cancelled"),
                ExecutionStatus::AwaitingApproval => {
                    let (applied, left) =
                        (self.plans().applied_by(execution)?, self.plans().left_by(execution)?);
                    match stopped_for_a_plan(applied.as_ref(), left.as_ref()) {
                        Some(reason) => break reason,
                        None => latest = self.store.execution_before(execution)?,
                    }
                }
                _ => break format!("{which}, `{workflow_id}`, failed"),
            }
        };
        let execution_id = latest.map(|execution| execution.id);
        Ok((Health::RequiresAttention, Some(Attention { reason, execution_id })))
    }

    /// The run that has taken the deployment off its revision and then stopped, if it is still off.
    fn unfinished_before(&self, later: &Execution) -> Result<Option<Execution>> {
        let position = self.store.position(later.deployment)?;
        if position.revision.is_none() || position.current().is_some() {
            return Ok(None);
        }
        let revisions = self.store.revisions(later.deployment)?;
        let mut next = Some(later.clone());
        while let Some(execution) = next.as_ref().filter(|own| own.status == ExecutionStatus::Terminated) {
            if execution.workflow_id == "rollback"
                || revisions.iter().any(|own| own.execution_id == execution.id)
            {
                return Ok(None);
            }
            next = self.store.execution_before(execution)?;
        }
        Ok(next)
    }
}

/// Says which plan a run has stopped for. Returns None if it has changed nothing and its plan no longer waits.
fn stopped_for_a_plan(applied: Option<&StoredPlan>, left: Option<&StoredPlan>) -> Option<String> {
    let Some(applied) = applied else {
        let waiting = left.filter(|plan| plan.status.is_open());
        return waiting.map(|plan| format!("plan {} waits for a decision", plan.id));
    };
    let of_nodes = |word: &str, plan: &StoredPlan| match plan.details.changed_nodes() {
        nodes if nodes.is_empty() => String::new(),
        nodes => format!(" {word} {}", listing(nodes)),
    };
    let done = match applied.status {
        PlanStatus::Applied => format!("plan {} is applied{}", applied.id, of_nodes("to", applied)),
        _ => format!("plan {} is applied in part", applied.id),
    };
    let Some(left) = left else { return Some(done) };
    let fate = match left.status {
        PlanStatus::Rejected => "was rejected: plan again, or roll back",
        PlanStatus::Stale => "is out of date: plan again, or roll back",
        _ => "waits for a decision",
    };
    Some(format!("{done}, but its follow-up{}, plan {}, {fate}", of_nodes("for", left), left.id))
}
