//! Whether a deployment needs attention, and why.

use super::{Health, Manager};
use crate::model::{ExecutionStatus, Result, listing};
use crate::store::{DriftVerdict, Execution, PlanStatus, StoredDeployment, StoredPlan};

pub struct Attention {
    pub reason: String,
    /// The execution that has left the deployment so.
    pub execution_id: Option<String>,
}

impl Manager {
    /// `is_installed` says that every instance is started.
    pub(super) fn health(
        &self,
        deployment: &StoredDeployment,
        is_installed: bool,
        drift: Option<&DriftVerdict>,
    ) -> Result<(Health, Option<Attention>)> {
        let mut latest = self.store.latest_execution(deployment.key)?;
        let reason = loop {
            let Some(execution @ Execution { workflow_id, status, .. }) = &latest else {
                break "it has not been installed".to_owned();
            };
            match status {
                _ if status.is_active() => return Ok((Health::InProgress, None)),
                ExecutionStatus::Terminated if is_installed => return Ok((Health::Good, None)),
                _ if is_installed && Self::is_needless_repair(execution, drift) => {
                    return Ok((Health::Good, None));
                }
                ExecutionStatus::Terminated => {
                    break format!("its latest run, `{workflow_id}`, has left nodes that are not installed");
                }
                ExecutionStatus::Cancelled => {
                    break format!("its latest run, `{workflow_id}`, was cancelled");
                }
                ExecutionStatus::AwaitingApproval => {
                    let (applied, left) = (self.plan_applied_by(execution)?, self.plan_left_by(execution)?);
                    match stopped_for_a_plan(applied.as_ref(), left.as_ref()) {
                        Some(reason) => break reason,
                        None => latest = self.store.execution_before(execution)?,
                    }
                }
                _ => break format!("its latest run, `{workflow_id}`, failed"),
            }
        };
        let execution_id = latest.map(|execution| execution.id);
        Ok((Health::RequiresAttention, Some(Attention { reason, execution_id })))
    }
}

/// None for a run that has changed nothing, and whose plan no longer waits.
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
