//! Repairs that need approval: saves their plan, outdates it with the drift, and tells what has become of it.

use std::collections::HashMap;
use std::sync::Arc;

use super::repair::Repairs;
use super::summary::DriftSummary;
use crate::executor::{Answered, PlanContext};
use crate::manager::DriftChecks;
use crate::manager::changes::{Change, ChangeSpec, Work};
use crate::manager::runner::Runner;
use crate::model::{DriftReport, Error, ErrorKind, NodeDrift, Remediation, RemediationStatus, Result};
use crate::store::{PlanStatus, StoredPlan};
use crate::workflow::OnFailure;

struct Previewed {
    change: Change,
    answers: Vec<Answered>,
    plan_context: Arc<PlanContext>,
}

impl Runner<'_> {
    /// Saves a plan of those that can be made, unless one is waiting that has them all. Each node of `report`
    /// then names that plan, or says why it cannot be repaired.
    pub(super) fn propose_repairs(
        &mut self,
        mut repairs: Repairs,
        allow_protected: bool,
        report: &mut DriftReport,
    ) -> Result<()> {
        if repairs.is_empty() {
            return Ok(());
        }
        let mut waiting = self.waiting_repairs()?.into_iter().next();
        let mut id = waiting.as_ref().map(|plan| plan.id.clone());
        let mut others = repairs.clone();
        others.retain(|(own, _)| !waiting.as_ref().is_some_and(|plan| covers(plan, own)));
        let mut previewed = self.preview_repairs(others.clone(), allow_protected, report)?;
        if previewed.is_some() && others.len() < repairs.len() {
            repairs.retain(|(own, _)| node_of(report, own).is_some_and(|node| node.remediation.is_none()));
            previewed = self.preview_repairs(repairs.clone(), allow_protected, report)?;
        }
        if self.report.cancelled {
            return Ok(());
        }
        if let Some(Previewed { change, answers, plan_context }) = previewed {
            let plan = self.plan_from(&change, answers, &plan_context)?;
            let is_replaced =
                |old: &mut StoredPlan| old.details.nodes.iter().all(|node| covers(&plan, &node.instance_id));
            if let Some(old) = waiting.take_if(is_replaced) {
                self.outdate(&old.id, format!("plan {} repairs the same, and more", plan.id))?;
            }
            id = Some(plan.id.clone());
            self.save_plan(plan, &change.spec)?;
        }
        let is_planned = |node: &&mut NodeDrift| {
            node.remediation.is_none() && repairs.iter().any(|(own, _)| *own == node.instance_id)
        };
        let planned: Vec<&mut NodeDrift> = report.nodes.iter_mut().filter(is_planned).collect();
        let Some(id) = id.filter(|_| !planned.is_empty()) else { return Ok(()) };
        let remediation = needs_approval(&id);
        planned.into_iter().for_each(|node| node.remediation = Some(remediation.clone()));
        Err(Error::new(remediation.message)
            .kind(ErrorKind::NeedsApproval)
            .help(format!("to go on: kedge plans approve {id} && kedge plans apply {id}")))
    }

    /// A plan repairs the drift that it was made for. `summary` is what was known before `report`.
    pub(super) fn outdate_repair_plans(&self, report: &DriftReport, summary: &DriftSummary) -> Result<()> {
        for plan in self.waiting_repairs()? {
            let is_different = |node: &&NodeDrift| {
                node.error.is_none()
                    && covers(&plan, &node.instance_id)
                    && !summary.has_same_outside_drift(node)
            };
            if let Some(node) = report.nodes.iter().find(is_different) {
                let how = if node.outside().next().is_none() { "has ended" } else { "has changed" };
                self.outdate(&plan.id, format!("the drift of `{}` {how}", node.node_id))?;
            }
        }
        Ok(())
    }

    /// Returns the newest plans first.
    fn waiting_repairs(&self) -> Result<Vec<StoredPlan>> {
        let repair = ChangeSpec::of(Work::Repair(Vec::new()));
        let mut waiting = Vec::new();
        for plan in self.job.store.open_plans(Some(self.job.deployment.stored.key))? {
            if plan.details.workflow_id == repair.workflow_id() && plan.execution_id.is_none() {
                waiting
                    .extend(Some(self.manager.plans().get(&plan.id)?).filter(|plan| plan.status.is_open()));
            }
        }
        Ok(waiting)
    }

    /// One that has just been rejected stays so.
    fn outdate(&self, plan_id: &str, because: String) -> Result<()> {
        let outdate = |plan: &mut StoredPlan| {
            if plan.status.is_open() {
                (plan.status, plan.details.stale_because) = (PlanStatus::Stale, vec![because]);
            }
            Ok(())
        };
        self.job.store.amend_plan(plan_id, outdate).map(drop)
    }

    /// Returns None if no repair can be made. One that cannot says why in `report`, and hinders no other.
    fn preview_repairs(
        &mut self,
        mut repairs: Repairs,
        allow_protected: bool,
        report: &mut DriftReport,
    ) -> Result<Option<Previewed>> {
        if repairs.is_empty() {
            return Ok(None);
        }
        let mut spec = ChangeSpec { allow_protected, ..ChangeSpec::of(Work::Repair(repairs.clone())) };
        let prepared = self
            .manager
            .changes()
            .prepare_change(self.manager.deployments().reload(&self.job.deployment.stored)?, &spec)?;
        let (plan_context, mut graph) = (Arc::new(PlanContext::default()), prepared.graph.preview());
        graph.on_failure = OnFailure::GoOn;
        self.turn_to(&prepared, &spec, Some(Arc::clone(&plan_context)));
        let checked = std::mem::take(&mut self.report);
        let answers = self.walk(&graph);
        self.report.cancelled = std::mem::replace(&mut self.report, checked).cancelled;
        let mut answers = answers?;
        if self.report.cancelled {
            return Ok(None);
        }
        for Answered { instance, result, .. } in &answers {
            let (id, Err(error)) = (&prepared.deployment.instances[*instance].id, result) else { continue };
            repairs.retain(|(own, _)| own != id);
            if let Some(node) = node_of(report, id) {
                node.remediation = Some(Remediation::new(RemediationStatus::Failed, error.to_string()));
            }
        }
        answers.retain(|answered| answered.result.is_ok());
        spec.work = Work::Repair(repairs);
        let change = Change { spec, prepared, plan: None, rolls_back: false };
        Ok((!answers.is_empty()).then_some(Previewed { change, answers, plan_context }))
    }
}

impl DriftChecks<'_> {
    /// Says of each repair that was left for approval what has become of its plan.
    pub(super) fn follow_repair_plans(&self, reports: &mut [DriftReport]) -> Result<()> {
        let mut known: HashMap<String, Remediation> = HashMap::new();
        let nodes = reports.iter_mut().flat_map(|report| &mut report.nodes);
        let remediations = nodes.filter_map(|node| node.remediation.as_mut());
        for remediation in remediations.filter(|own| own.status == RemediationStatus::AwaitingApproval) {
            // Format 2 names the plan only in the message.
            let named = || remediation.message.split(' ').find(|word| uuid::Uuid::try_parse(word).is_ok());
            let Some(id) = remediation.plan_id.as_deref().or_else(named).map(str::to_owned) else { continue };
            *remediation = match known.get(&id) {
                Some(now) => now.clone(),
                None => as_it_stands(&self.plans().get(&id)?),
            };
            known.insert(id, remediation.clone());
        }
        Ok(())
    }
}

fn needs_approval(plan_id: &str) -> Remediation {
    Remediation {
        status: RemediationStatus::AwaitingApproval,
        message: format!("the repair needs approval: plan {plan_id} is saved"),
        plan_id: Some(plan_id.to_owned()),
    }
}

fn as_it_stands(StoredPlan { id, status, execution_id, details, .. }: &StoredPlan) -> Remediation {
    let (status, message) = match status {
        PlanStatus::Applied => (RemediationStatus::Applied, format!("plan {id} has been applied")),
        PlanStatus::Rejected => {
            let by = details.rejected.as_ref().map(|decision| format!(" by {}", decision.by));
            (RemediationStatus::Rejected, format!("plan {id} has been rejected{}", by.unwrap_or_default()))
        }
        PlanStatus::Stale => (
            RemediationStatus::Stale,
            format!("plan {id} is out of date: {}", details.stale_because.join("; ")),
        ),
        _ if execution_id.is_some() => (RemediationStatus::Approved, format!("plan {id} is being applied")),
        PlanStatus::Approved => {
            (RemediationStatus::Approved, format!("plan {id} is approved, and not applied yet"))
        }
        PlanStatus::Pending | PlanStatus::Proposed => return needs_approval(id),
    };
    Remediation { status, message, plan_id: Some(id.clone()) }
}

fn covers(plan: &StoredPlan, instance_id: &str) -> bool {
    plan.details.nodes.iter().any(|node| node.instance_id == instance_id)
}

fn node_of<'a>(report: &'a mut DriftReport, instance_id: &str) -> Option<&'a mut NodeDrift> {
    report.nodes.iter_mut().find(|node| node.instance_id == instance_id)
}
