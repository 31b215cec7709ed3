//! Runs one drift check: it looks, records the result, and if asked, repairs and looks again.

use super::repair::{choose_repairs, outcome, was_tried};
use super::summary::DriftSummary;
use super::{alert, findings};
use crate::executor::Deployment;
use crate::manager::Start;
use crate::manager::changes::{Change, ChangeSpec, Work};
use crate::manager::runner::Runner;
use crate::model::{DriftReport, DriftStatus, Map, NodeDrift, Result};
use crate::store::NewReport;
use crate::workflow::{self, TaskGraph};

impl Runner<'_> {
    /// One that is cancelled says nothing about the deployment, and is not recorded.
    pub(in crate::manager) fn check_drift(&mut self, check: &Change, remediate: bool) -> Result<()> {
        let graph = &check.prepared.graph;
        let Some(mut report) = self.look(graph)? else { return Ok(()) };
        let stored = self.job.deployment.stored.clone();
        let mut summary = self.manager.drift().summary(&stored)?;
        self.outdate_repair_plans(&report, &summary)?;
        let backs_off = remediate && self.is_of_a_repeating_schedule()?;
        let repairs = choose_repairs(&mut report, &mut summary, &self.job.deployment, remediate, backs_off);
        let allow_protected = check.spec.allow_protected;
        if repairs.is_empty() || stored.details.require_approval {
            let proposed = self.propose_repairs(repairs, allow_protected, &mut report);
            self.record(&mut report, &mut summary, &self.job.deployment)?;
            return self.conclude(report, proposed);
        }

        self.record(&mut report, &mut summary, &self.job.deployment)?;
        let subject = format!("{}/{}", stored.id, self.job.execution_id);
        self.job
            .store
            .audited(&self.author, "drift.repair", &subject)
            .mark_not_a_check(&self.job.execution_id)?;
        let spec = ChangeSpec { allow_protected, ..ChangeSpec::of(Work::Repair(repairs.clone())) };
        let prepared =
            self.manager.changes().prepare_change(self.manager.deployments().reload(&stored)?, &spec)?;
        let repaired = self.walk(&prepared.graph)?;
        let Some(mut after) = self.look(graph)? else { return Ok(()) };
        for (node, before) in after.nodes.iter_mut().zip(report.nodes) {
            let position = self.job.deployment.position(&node.instance_id);
            let answered = repaired.iter().find(|repair| Some(repair.instance) == position);
            let error = answered.and_then(|repair| repair.result.as_ref().err());
            node.remediation = outcome(&repairs, error, node).or(before.remediation);
        }
        self.record(&mut after, &mut summary, &self.job.deployment)?;
        self.conclude(after, Ok(()))
    }

    /// Applies a planned repair, and then checks again, as after a repair that needs no approval.
    pub(in crate::manager) fn repair_as_planned(&mut self, repair: Change) -> Result<()> {
        let stored = repair.prepared.deployment.stored.clone();
        let repairs =
            if let Work::Repair(repairs) = &repair.spec.work { repairs.clone() } else { Vec::new() };
        self.change(repair)?;
        if self.has_failed() {
            return Ok(());
        }
        let spec = ChangeSpec::of(Work::Workflow {
            id: Start::drift_check(false).workflow_id,
            parameters: Map::new(),
        });
        let prepared =
            self.manager.changes().prepare_change(self.manager.deployments().reload(&stored)?, &spec)?;
        self.turn_to(&prepared, &spec, None);
        let Some(mut after) = self.look(&prepared.graph)? else { return Ok(()) };
        for node in &mut after.nodes {
            node.remediation = outcome(&repairs, None, node);
        }
        let mut summary = self.manager.drift().summary(&stored)?;
        self.outdate_repair_plans(&after, &summary)?;
        self.record(&mut after, &mut summary, &self.job.deployment)?;
        self.conclude(after, Ok(()))
    }

    /// What has been destroyed on purpose has no drift any more, and what is new has had no check.
    pub(in crate::manager) fn end_drift_of_uninstalled(&mut self, now: &Deployment) -> Result<()> {
        let mut summary = self.manager.drift().summary(&now.stored)?;
        if summary.0.is_empty() {
            return Ok(());
        }
        let ended =
            summary.0.iter().filter(|(id, known)| !is_live(now, id) && known.status() != DriftStatus::Clean);
        let ended = ended.filter_map(|(id, known)| Some(NodeDrift::new(&known.latest.as_ref()?.node_id, id)));
        let mut report = DriftReport { is_uninstall: true, ..self.report_of(ended.collect()) };
        if report.nodes.is_empty() {
            summary.0.retain(|id, _| is_live(now, id));
            summary.add_unchecked(checkable(now));
            return self.job.store.set_drift_standing(now.stored.key, &summary);
        }
        self.has_alerts = true;
        self.record(&mut report, &mut summary, now)
    }

    /// A run that somebody has queued, or set for one time, is a schedule too, but it does not come again.
    fn is_of_a_repeating_schedule(&self) -> Result<bool> {
        let schedules = self.job.store.schedules(Some(self.job.deployment.stored.key))?;
        Ok(schedules.iter().map(|stored| &stored.schedule).any(|schedule| {
            let timetable = &schedule.timetable;
            schedule.running() == Some(self.job.execution_id.as_str())
                && [&timetable.recurrence, &timetable.rrule, &timetable.cron].into_iter().any(Option::is_some)
        }))
    }

    fn report_of(&self, nodes: Vec<NodeDrift>) -> DriftReport {
        let execution_id = Some(self.job.execution_id.clone());
        DriftReport { execution_id, ..DriftReport::new(&self.job.deployment.stored.id, nodes) }
    }

    fn look(&mut self, graph: &TaskGraph) -> Result<Option<DriftReport>> {
        let mut answers = self.walk(graph)?;
        if self.report.cancelled {
            return Ok(None);
        }
        answers.sort_by_key(|answered| answered.instance);
        self.note_answers("configuration_drift", &answers)?;
        let deployment = &self.job.deployment;
        let by_instance = answers.chunk_by(|one, other| one.instance == other.instance);
        let nodes: Vec<NodeDrift> = by_instance.map(|answers| findings::of(deployment, answers)).collect();
        let mut unchecked = checkable(deployment);
        unchecked.retain(|id| nodes.iter().all(|node| node.instance_id != *id));
        Ok(Some(DriftReport { unchecked, ..self.report_of(nodes) }))
    }

    fn record(
        &self,
        report: &mut DriftReport,
        summary: &mut DriftSummary,
        deployment: &Deployment,
    ) -> Result<()> {
        let is_uninstall = report.is_uninstall;
        let exists =
            |id: &str| if is_uninstall { is_live(deployment, id) } else { deployment.position(id).is_some() };
        let update = summary.update(report, exists);
        summary.add_unchecked(checkable(deployment));
        let merged = || summary.merged(&deployment.stored.id, &deployment.instances);
        let bodies: Vec<_> = update.news.iter().map(|news| alert::body(*news, report, merged())).collect();
        // The parent's check tells of the same drift.
        let is_told = self.manager.nest.is_some() && deployment.stored.details.parent.is_some();
        let webhooks = self.manager.home.webhooks.iter().filter(|_| !is_told);
        let alerts: Vec<_> =
            webhooks.flat_map(|webhook| bodies.iter().map(|body| (webhook.key.as_str(), body))).collect();
        self.job.store.add_drift_report(&NewReport {
            deployment: deployment.stored.key,
            report,
            is_news: update.differs || is_uninstall || report.nodes.iter().any(was_tried),
            summary,
            alerts: &alerts,
        })
    }
}

/// The installed instances that a check with no filter looks at.
pub(super) fn checkable(deployment: &Deployment) -> Vec<String> {
    let instances = workflow::with_drift_check(deployment.subject()).into_iter();
    let instances = instances.map(|position| &deployment.instances[position]);
    instances.filter(|instance| instance.state.is_live()).map(|instance| instance.id.clone()).collect()
}

fn is_live(deployment: &Deployment, instance_id: &str) -> bool {
    deployment.instance(instance_id).is_some_and(|instance| instance.state.is_live())
}
