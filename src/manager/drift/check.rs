//! The course of one drift check: look, record, and if asked, repair and look again.

use jiff::Timestamp;

use super::standing::Standing;
use super::{alert, findings};
use crate::executor::{Answered, Deployment};
use crate::manager::Start;
use crate::manager::change::{Change, Recipe, Work};
use crate::manager::running::Running;
use crate::model::{
    DriftReport, Error, ErrorKind, InstanceState, Map, NodeDrift, Remediation, RemediationStatus, Result,
    listing,
};
use crate::plugin::MODULE_TYPE;
use crate::store::NewReport;
use crate::workflow::TaskGraph;

impl Running<'_> {
    /// One that is cancelled says nothing about the deployment, and is not recorded.
    pub(in crate::manager) fn check_drift(&mut self, check: &Change, remediate: bool) -> Result<()> {
        let graph = &check.stage.graph;
        let Some(mut report) = self.look(graph)? else { return Ok(()) };
        let mut standing = self.standing()?;
        let repairs = choose_repairs(&mut report, &mut standing, &self.job.deployment, remediate);
        let recipe = Recipe {
            allow_protected: check.recipe.allow_protected,
            ..Recipe::of(Work::Repair(repairs.clone()))
        };
        let needs_approval = self.job.deployment.stored.details.require_approval && !repairs.is_empty();
        let proposed = if needs_approval { self.propose_repairs(&recipe, &mut report) } else { Ok(()) };
        self.record(&mut report, &mut standing)?;
        if repairs.is_empty() || needs_approval {
            self.drift = Some(report);
            return proposed;
        }

        self.job.store.mark_not_a_check(&self.job.execution_id)?;
        let stage =
            self.manager.stage(self.manager.reload_deployment(&self.job.deployment.stored)?, &recipe)?;
        let repaired = self.walk(&stage.graph)?;
        let Some(mut after) = self.look(graph)? else { return Ok(()) };
        for (node, before) in after.nodes.iter_mut().zip(report.nodes) {
            let position = self.job.deployment.position(&node.instance_id);
            let repair = repaired.iter().find(|repair| Some(repair.instance) == position);
            node.remediation = repair.map(|repair| outcome(repair, &before, node)).or(before.remediation);
        }
        self.record(&mut after, &mut standing)?;
        self.drift = Some(after);
        Ok(())
    }

    /// As after a repair that needs no approval, it checks again.
    pub(in crate::manager) fn repair_as_planned(&mut self, repair: Change) -> Result<()> {
        let stored = repair.stage.deployment.stored.clone();
        self.change(repair)?;
        if self.has_failed() {
            return Ok(());
        }
        let recipe =
            Recipe::of(Work::Workflow { id: Start::drift_check(false).workflow_id, parameters: Map::new() });
        let stage = self.manager.stage(self.manager.reload_deployment(&stored)?, &recipe)?;
        self.turn_to(&stage, &recipe, None);
        self.check_drift(&Change { recipe, stage, plan: None, rolls_back: false }, false)
    }

    /// What has been destroyed on purpose has no drift any more.
    pub(in crate::manager) fn end_drift_of_uninstalled(&mut self, now: &Deployment) -> Result<()> {
        let mut standing = self.standing()?;
        let is_gone = |id: &String| now.instance(id).is_none_or(|instance| !instance.state.is_live());
        let gone = standing.0.iter().filter(|(id, known)| is_gone(id) && known.has_drift());
        let node = |(id, _): (&String, _)| NodeDrift {
            node_id: self.job.deployment.instance(id).map_or(id, |instance| &instance.node_id).clone(),
            instance_id: id.clone(),
            error: None,
            changes: Vec::new(),
            remediation: None,
        };
        let mut report = self.report_of(gone.map(node).collect());
        self.has_alerts |= !report.nodes.is_empty();
        if report.nodes.is_empty() { Ok(()) } else { self.record(&mut report, &mut standing) }
    }

    /// One plan waits at a time, however many checks find the drift.
    fn propose_repairs(&mut self, recipe: &Recipe, report: &mut DriftReport) -> Result<()> {
        let stored = self.job.deployment.stored.clone();
        let mut plans = self.manager.plans(Some(&stored.id))?.into_iter();
        let mut id = plans
            .find(|plan| plan.status.is_open() && plan.details.workflow_id == recipe.workflow_id())
            .map(|plan| plan.id);
        if id.is_none() {
            let stage = self.manager.stage(self.manager.reload_deployment(&stored)?, recipe)?;
            self.plan(Change { recipe: recipe.clone(), stage, plan: None, rolls_back: false })?;
            id = self.plan.as_ref().map(|plan| plan.id.clone());
        }
        let (status, message) = match &id {
            Some(id) => (
                RemediationStatus::AwaitingApproval,
                format!("the repair needs approval: plan {id} is saved"),
            ),
            None => (
                RemediationStatus::Failed,
                self.report.errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"),
            ),
        };
        for node in report
            .nodes
            .iter_mut()
            .filter(|node| node.remediation.is_none() && node.outside().next().is_some())
        {
            node.remediation = Some(Remediation { status, message: message.clone() });
        }
        id.map_or(Ok(()), |_| Err(Error::new(message).kind(ErrorKind::NeedsApproval)))
    }

    fn standing(&self) -> Result<Standing> {
        Ok(self.job.store.drift_standing(self.job.deployment.stored.key)?.unwrap_or_default())
    }

    fn report_of(&self, nodes: Vec<NodeDrift>) -> DriftReport {
        DriftReport {
            deployment_id: self.job.deployment.stored.id.clone(),
            execution_id: Some(self.job.execution_id.clone()),
            checked_at: Timestamp::now(),
            error: None,
            nodes,
        }
    }

    fn look(&mut self, graph: &TaskGraph) -> Result<Option<DriftReport>> {
        let mut answers = self.walk(graph)?;
        if self.report.cancelled {
            return Ok(None);
        }
        answers.sort_by_key(|answered| answered.instance);
        self.note_answers("configuration_drift", &answers)?;
        let by_instance = answers.chunk_by(|one, other| one.instance == other.instance);
        Ok(Some(
            self.report_of(by_instance.map(|answers| findings::of(&self.job.deployment, answers)).collect()),
        ))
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

/// Each instance to repair, with its addresses. Those that are held back say why in `report`.
fn choose_repairs(
    report: &mut DriftReport,
    standing: &mut Standing,
    deployment: &Deployment,
    remediate: bool,
) -> Vec<(String, Vec<String>)> {
    let mut repairs = Vec::new();
    for node in report.nodes.iter_mut().filter(|node| node.error.is_none()) {
        let backoff = &mut standing.0.entry(node.instance_id.clone()).or_default().backoff;
        if node.outside().next().is_none() {
            backoff.saw_no_outside_drift();
            continue;
        }
        let Some(instance) = deployment.instance(&node.instance_id).filter(|_| remediate) else { continue };
        let repairable = node.outside().filter(|drift| drift.is_repairable());
        let addresses: Vec<String> = repairable.map(|drift| drift.address.clone()).collect();
        let allowed = match instance.state {
            _ if !deployment.plan.nodes[&instance.node_id].is_a(MODULE_TYPE) => {
                Err("only a Module is repaired".to_owned())
            }
            _ if node.outside().all(|drift| drift.message.is_some()) => {
                Err("no apply mends a failed assertion".to_owned())
            }
            _ if addresses.is_empty() => {
                Err("it would take destroying what was not itself changed: reload the Module".to_owned())
            }
            _ if instance.is_removed => Err("it is no longer in the blueprint".to_owned()),
            InstanceState::Started if deployment.stored.details.require_approval => Ok(()),
            InstanceState::Started => backoff.try_repair(report.checked_at),
            state => Err(format!("the instance is {state}, and only a started one is repaired")),
        };
        match allowed {
            Ok(()) => repairs.push((node.instance_id.clone(), addresses)),
            Err(message) => {
                node.remediation = Some(Remediation { status: RemediationStatus::HeldBack, message })
            }
        }
    }
    repairs
}

fn was_tried(node: &NodeDrift) -> bool {
    node.remediation.as_ref().is_some_and(|remediation| {
        !matches!(remediation.status, RemediationStatus::HeldBack | RemediationStatus::AwaitingApproval)
    })
}

fn outcome(repair: &Answered, before: &NodeDrift, after: &NodeDrift) -> Remediation {
    let left = listing(after.outside().map(|drift| &drift.address));
    let (status, message) = match &repair.result {
        Err(error) => (RemediationStatus::Failed, error.to_string()),
        Ok(_) if after.outside().next().is_some() => {
            (RemediationStatus::DidNotHold, format!("applied again, and still drifted: {left}"))
        }
        Ok(_) => (
            RemediationStatus::Repaired,
            format!(
                "repaired {}",
                listing(before.outside().filter(|drift| drift.is_repairable()).map(|drift| &drift.address))
            ),
        ),
    };
    Remediation { status, message }
}
