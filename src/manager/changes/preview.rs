//! Walks a change without making it, and gathers what each operation says into a plan.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::spec::{ChangeSpec, PreparedChange};
use super::{Change, settings};
use crate::executor::{Answered, PlanContext};
use crate::manager::runner::Runner;
use crate::model::{Answer, Result};
use crate::store::{PlanDetails, PlanStatus, PlannedNode, PlannedTask, StoredPlan};
use crate::workflow::{GraphKind, Task};

impl Runner<'_> {
    /// Returns a plan that is not stored yet, or None if the preview has failed.
    pub(super) fn preview(&mut self, change: &mut Change) -> Result<Option<StoredPlan>> {
        self.follow_renames(change)?;
        self.follow_moves(change)?;
        if self.has_failed() {
            return Ok(None);
        }
        let Change { spec, prepared, .. } = &*change;
        let plan_context = Arc::new(PlanContext::default());
        self.turn_to(prepared, spec, Some(Arc::clone(&plan_context)));
        let answers = self.walk(&prepared.graph.preview())?;
        let (manager, stored) = (self.manager, &prepared.deployment.stored);
        let current = manager.deployments().reload(stored)?;
        for instance in
            prepared.deployment.instances.iter().filter(|instance| current.position(&instance.id).is_none())
        {
            std::fs::remove_dir_all(self.job.machine.instance_folder(stored.key, &instance.id)).ok();
        }
        if self.has_failed() {
            return Ok(None);
        }
        self.plan_from(change, answers, &plan_context).map(Some)
    }

    /// An operation that is not among `answers` is left out of the plan.
    pub(in crate::manager) fn plan_from(
        &self,
        Change { spec, prepared, .. }: &Change,
        answers: Vec<Answered>,
        plan_context: &PlanContext,
    ) -> Result<StoredPlan> {
        let (manager, stored) = (self.manager, &prepared.deployment.stored);
        let current = manager.deployments().reload(stored)?;
        let (merged, nodes) = (prepared.merged.as_ref(), nodes(prepared, answers));
        let forced =
            "it was made with `--force`, so neither untracked resources nor other deployments will stop it";
        let details = PlanDetails {
            workflow_id: if prepared.graph.role == GraphKind::Preview {
                "reload"
            } else {
                spec.workflow_id()
            }
            .to_owned(),
            blueprint_id: stored.blueprint_id.clone(),
            inputs: merged.map(|merged| merged.inputs.clone()).unwrap_or_default(),
            notes: merged
                .iter()
                .flat_map(|merged| &merged.notes)
                .chain(&prepared.graph.notes)
                .chain(&spec.notes)
                .cloned()
                .chain(spec.force.then(|| forced.to_owned()))
                .collect(),
            settings: settings::changed(&current, prepared, &nodes),
            nodes,
            basis: manager.plans().fingerprints(&current, plan_context.reads())?,
            follows: None,
            followed_by: None,
            planned_by: Some(self.job.execution_id.clone()),
            created_by: self.author.clone(),
            allow_protected_by: spec.allow_protected.then(|| manager.user.clone()).into_iter().collect(),
            tried_by: None,
            approved: None,
            later_approvals: Vec::new(),
            rejected: None,
            stale_because: Vec::new(),
        };
        Ok(StoredPlan {
            id: uuid::Uuid::new_v4().to_string(),
            deployment: stored.key,
            deployment_id: stored.id.clone(),
            status: if spec.is_proposal { PlanStatus::Proposed } else { PlanStatus::Pending },
            execution_id: None,
            details,
            created_at: Timestamp::now(),
        })
    }

    /// Previews the change and saves that as the execution's plan.
    pub(in crate::manager) fn plan(&mut self, mut change: Change) -> Result<()> {
        self.preview(&mut change)?.map_or(Ok(()), |plan| self.save_plan(plan, &change.spec))
    }

    pub(in crate::manager) fn save_plan(&mut self, plan: StoredPlan, spec: &ChangeSpec) -> Result<()> {
        let subject = format!("{}/{} ({})", plan.deployment_id, plan.id, plan.details.workflow_id);
        self.job.store.audited(&self.author, "plan.create", &subject).add_plan(&plan, spec)?;
        self.plan = Some(plan);
        Ok(())
    }
}

/// Lists each instance that has something left to do.
fn nodes(prepared: &PreparedChange, answers: Vec<Answered>) -> Vec<PlannedNode> {
    let mut answers: HashMap<String, Answered> =
        answers.into_iter().map(|answered| (answered.key.clone(), answered)).collect();
    let mut nodes: IndexMap<usize, PlannedNode> = IndexMap::new();
    let node = |position: usize| {
        let instance = &prepared.deployment.instances[position];
        PlannedNode {
            node_id: instance.node_id.clone(),
            instance_id: instance.id.clone(),
            becomes: None,
            tasks: Vec::new(),
        }
    };
    for task in prepared.graph.in_order() {
        match task {
            Task::SetState { instance, state } => {
                nodes.entry(*instance).or_insert_with(|| node(*instance)).becomes = Some(*state)
            }
            Task::Operation(_, call) => {
                let Some(Answered { key, operation, result, .. }) = answers.remove(&prepared.key(call))
                else {
                    continue;
                };
                let preview = if let Ok(Answer::Preview(preview)) = result { Some(*preview) } else { None };
                nodes.entry(call.instance).or_insert_with(|| node(call.instance)).tasks.push(PlannedTask {
                    key,
                    operation,
                    preview,
                });
            }
            Task::Join | Task::Finish { .. } => {}
        }
    }
    nodes.into_values().collect()
}
