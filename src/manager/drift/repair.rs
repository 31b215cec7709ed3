//! Which repairs are tried, and what has come of each. One that was asked for and not made fails its execution.

use super::summary::DriftSummary;
use crate::executor::{Deployment, InstanceOutcome};
use crate::manager::runner::Runner;
use crate::model::{
    DriftReport, Error, InstanceState, NodeDrift, Remediation, RemediationStatus, Result, listing,
};
use crate::plugin::abilities;

/// This lists each instance to repair, with the addresses of its resources.
pub type Repairs = Vec<(String, Vec<String>)>;

impl Runner<'_> {
    /// Makes `report` the execution's, and adds an error to `result` for each repair that was not made.
    pub(super) fn conclude(&mut self, report: DriftReport, result: Result<()>) -> Result<()> {
        let mut unmade = Vec::new();
        for node in &report.nodes {
            let Some(Remediation { status, message, .. }) = &node.remediation else { continue };
            let verdict = match status {
                RemediationStatus::HeldBack => InstanceOutcome::Skipped,
                RemediationStatus::Failed | RemediationStatus::DidNotHold => InstanceOutcome::Failed,
                _ => continue,
            };
            // One whose operation has failed has its error already.
            let own = self.report.instances.iter_mut().find(|own| own.instance_id == node.instance_id);
            if let Some(own) = own.filter(|own| own.verdict == InstanceOutcome::Succeeded) {
                own.verdict = verdict;
                unmade.push(Error::new(format!("node `{}` is not repaired: {message}", node.node_id)));
            }
        }
        self.drift = Some(report);
        Error::all(result.err().into_iter().chain(unmade))
    }
}

/// Chooses the repairs to try, and notes in `report` why any is held back.
pub fn choose_repairs(
    report: &mut DriftReport,
    summary: &mut DriftSummary,
    deployment: &Deployment,
    remediate: bool,
    backs_off: bool,
) -> Repairs {
    let mut repairs = Vec::new();
    for node in report.nodes.iter_mut().filter(|node| node.error.is_none()) {
        let backoff = &mut summary.0.entry(node.instance_id.clone()).or_default().backoff;
        let has_outside_drift = node.outside().next().is_some();
        backoff.note_check(has_outside_drift);
        let Some(instance) =
            deployment.instance(&node.instance_id).filter(|_| remediate && has_outside_drift)
        else {
            continue;
        };
        let repairable = node.outside().filter(|drift| drift.is_repairable());
        let addresses: Vec<String> = repairable.map(|drift| drift.address.clone()).collect();
        let allowed = match instance.state {
            _ if !abilities(&deployment.topology.nodes[&instance.node_id]).can_be_repaired => {
                Err("only a Module is repaired".to_owned())
            }
            _ if node.outside().all(|drift| drift.message.is_some()) => {
                Err("no apply mends a failed assertion".to_owned())
            }
            _ if addresses.is_empty() => {
                Err("it would take destroying what was not itself changed: reload the Module".to_owned())
            }
            _ if instance.is_removed => Err("it is no longer in the blueprint".to_owned()),
            InstanceState::Started if backs_off && !deployment.stored.details.require_approval => {
                backoff.try_repair(report.checked_at)
            }
            InstanceState::Started => Ok(()),
            state => Err(format!("the instance is {state}, and only a started one is repaired")),
        };
        match allowed {
            Ok(()) => repairs.push((node.instance_id.clone(), addresses)),
            Err(message) => node.remediation = Some(Remediation::new(RemediationStatus::HeldBack, message)),
        }
    }
    repairs
}

pub fn was_tried(node: &NodeDrift) -> bool {
    node.remediation.as_ref().is_some_and(|remediation| {
        !matches!(remediation.status, RemediationStatus::HeldBack | RemediationStatus::AwaitingApproval)
    })
}

/// `after` is what the check after the repairs has found, and `error` is that of its own repair. None if it had none.
pub fn outcome(repairs: &Repairs, error: Option<&Error>, after: &NodeDrift) -> Option<Remediation> {
    let (_, addresses) = repairs.iter().find(|(id, _)| *id == after.instance_id)?;
    let left = listing(after.outside().map(|drift| &drift.address));
    Some(match error {
        Some(error) => Remediation::new(RemediationStatus::Failed, error.to_string()),
        None if left.is_empty() => {
            Remediation::new(RemediationStatus::Repaired, format!("repaired {}", listing(addresses)))
        }
        None => Remediation::new(
            RemediationStatus::DidNotHold,
            format!("applied again, and still drifted: {left}"),
        ),
    })
}
