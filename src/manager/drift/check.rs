//! The course of one drift check: look, record, and if asked, repair and look again.

use jiff::Timestamp;

use super::alert;
use super::standing::Standing;
use crate::executor::Answered;
use crate::manager::running::Running;
use crate::model::{
    Answer, DriftReport, Error, Event, EventKind, InstanceState, Level, NodeDrift, Remediation,
    RemediationStatus, Result,
};
use crate::store::NewReport;
use crate::workflow::{self, TaskGraph};

impl Running<'_> {
    /// None if it was cancelled: that says nothing about the deployment, and is not recorded.
    pub(in crate::manager) fn check_drift(
        &mut self,
        graph: &TaskGraph,
        remediate: bool,
    ) -> Result<Option<DriftReport>> {
        let Some(mut report) = self.look(graph)? else { return Ok(None) };
        let mut standing: Standing =
            self.job.store.drift_standing(self.job.deployment.stored.key)?.unwrap_or_default();
        let repairs = self.choose_repairs(&mut report, &mut standing, remediate)?;
        self.record(&mut report, &mut standing)?;
        if repairs.is_empty() {
            return Ok(Some(report));
        }

        self.job.store.mark_not_a_check(&self.job.execution_id)?;
        let repaired = self.walk(&workflow::repair(self.job.deployment.subject(), &repairs))?;
        let Some(mut after) = self.look(graph)? else { return Ok(None) };
        for (node, before) in after.nodes.iter_mut().zip(report.nodes) {
            let position = self.job.deployment.position(&node.instance_id);
            let repair = repaired.iter().find(|repair| Some(repair.instance) == position);
            node.remediation = repair.map(|repair| outcome(repair, &before, node)).or(before.remediation);
        }
        self.record(&mut after, &mut standing).map(|()| Some(after))
    }

    fn look(&mut self, graph: &TaskGraph) -> Result<Option<DriftReport>> {
        let mut answers = self.walk(graph)?;
        if self.report.cancelled {
            return Ok(None);
        }
        answers.sort_by_key(|answered| answered.instance);
        self.note_answers("configuration_drift", &answers)?;
        let node = |Answered { instance, result, .. }: Answered| {
            let instance = &self.job.deployment.instances[instance];
            NodeDrift {
                node_id: instance.node_id.clone(),
                instance_id: instance.id.clone(),
                error: result.as_ref().err().map(Error::to_string),
                changes: if let Ok(Answer::Drift(changes)) = result { changes } else { Vec::new() },
                remediation: None,
            }
        };
        Ok(Some(DriftReport {
            deployment_id: self.job.deployment.stored.id.clone(),
            execution_id: Some(self.job.execution_id.clone()),
            checked_at: Timestamp::now(),
            error: None,
            nodes: answers.into_iter().map(node).collect(),
        }))
    }

    /// Each instance to repair, with its addresses. Those that are held back say why in `report`.
    fn choose_repairs(
        &self,
        report: &mut DriftReport,
        standing: &mut Standing,
        remediate: bool,
    ) -> Result<Vec<(usize, Vec<String>)>> {
        let mut repairs = Vec::new();
        for node in report.nodes.iter_mut().filter(|node| node.error.is_none()) {
            let backoff = &mut standing.0.entry(node.instance_id.clone()).or_default().backoff;
            let addresses: Vec<String> = node.outside().map(|drift| drift.address.clone()).collect();
            if addresses.is_empty() {
                backoff.saw_no_outside_drift();
            }
            let position = self.job.deployment.position(&node.instance_id);
            let Some(position) = position.filter(|_| remediate && !addresses.is_empty()) else { continue };
            let allowed = match self.job.deployment.instances[position].state {
                InstanceState::Started => backoff.try_repair(report.checked_at),
                state => Err(format!("the instance is {state}, and only a started one is repaired")),
            };
            match allowed {
                Ok(()) => repairs.push((position, addresses)),
                Err(message) => {
                    let warning = format!("`{}` is not repaired: {message}", node.node_id);
                    self.job.emit(&Event::new(EventKind::Log(Level::Warning), None, warning))?;
                    node.remediation = Some(Remediation { status: RemediationStatus::HeldBack, message });
                }
            }
        }
        Ok(repairs)
    }

    fn record(&self, report: &mut DriftReport, standing: &mut Standing) -> Result<()> {
        let deployment = &self.job.deployment;
        let update = standing.update(report, |id| deployment.position(id).is_some());
        let bodies: Vec<_> = update.news.iter().map(|news| alert::body(*news, report)).collect();
        let webhooks = self.manager.webhooks().iter();
        let alerts: Vec<_> =
            webhooks.flat_map(|webhook| bodies.iter().map(|body| (webhook.key.as_str(), body))).collect();
        self.job.store.add_drift_report(&NewReport {
            deployment: deployment.stored.key,
            report,
            is_news: update.differs || report.nodes.iter().any(was_tried),
            status: standing.status(),
            standing,
            alerts: &alerts,
        })
    }
}

fn was_tried(node: &NodeDrift) -> bool {
    node.remediation.as_ref().is_some_and(|remediation| remediation.status != RemediationStatus::HeldBack)
}

fn outcome(repair: &Answered, before: &NodeDrift, after: &NodeDrift) -> Remediation {
    let addresses = |node: &NodeDrift| crate::model::listing(node.outside().map(|drift| &drift.address));
    let (status, message) = match &repair.result {
        Err(error) => (RemediationStatus::Failed, error.to_string()),
        Ok(_) if after.outside().next().is_some() => {
            (RemediationStatus::DidNotHold, format!("applied again, and still drifted: {}", addresses(after)))
        }
        Ok(_) => (RemediationStatus::Repaired, format!("repaired {}", addresses(before))),
    };
    Remediation { status, message }
}
