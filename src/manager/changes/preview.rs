//! Walks a change without making it, and gathers what each operation says into a plan.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::spec::ChangeSpec;
use super::{Change, settings};
use crate::executor::{Answered, PlanContext};
use crate::manager::Plans;
use crate::manager::runner::Runner;
use crate::model::{Answer, BlobId, Context, Difference, Instance, Preview, Result};
use crate::store::{
    ChangedSetting, PlanDetails, PlanStatus, PlannedNode, PlannedTask, Read, SettingKind, StoredPlan,
};
use crate::workflow::{GraphKind, Task};

/// What the operations of a change have said. The settings and notes are those of its Components' deployments.
#[derive(Default, Serialize, Deserialize)]
pub struct Planned {
    pub nodes: Vec<PlannedNode>,
    pub settings: Vec<ChangedSetting>,
    pub notes: Vec<String>,
}

impl Planned {
    /// Takes what a Component has said out of the preview of its task.
    fn take(preview: &mut Preview, key: &str) -> Result<Self> {
        let own = preview.child.take().map(serde_json::from_value::<Self>).transpose();
        let mut own = own.context(|| "cannot read the plan of a Component")?.unwrap_or_default();
        own.nodes.iter_mut().for_each(|node| node.within.insert(0, key.to_owned()));
        Ok(own)
    }
}

impl Runner<'_> {
    /// Returns a plan that is not stored yet, or None if the preview has failed.
    pub(super) fn preview(&mut self, change: &mut Change) -> Result<Option<StoredPlan>> {
        self.follow_renames(change)?;
        self.follow_moves(change)?;
        if self.has_failed() {
            return Ok(None);
        }
        let (prepared, (answers, plan_context)) = (&change.prepared, self.walk_preview(change)?);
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
        if manager.nest.is_some() {
            self.capabilities = plan_context.foresee_capabilities(&self.job.store, &prepared.deployment);
        }
        self.plan_from(change, answers, &plan_context).map(Some)
    }

    pub(in crate::manager) fn walk_preview(
        &mut self,
        change: &Change,
    ) -> Result<(Vec<Answered>, Arc<PlanContext>)> {
        let outer = self.manager.nest.as_ref().and_then(|nest| nest.outer_plan.clone());
        let plan_context = Arc::new(PlanContext::within(outer));
        self.turn_to(&change.prepared, &change.spec, Some(Arc::clone(&plan_context)));
        Ok((self.walk(&change.prepared.graph.preview())?, plan_context))
    }

    /// An operation that is not among `answers` is left out of the plan.
    pub(in crate::manager) fn plan_from(
        &self,
        change: &Change,
        answers: Vec<Answered>,
        plan_context: &PlanContext,
    ) -> Result<StoredPlan> {
        let mut plan = self.manager.plans().new_plan(
            change,
            change.planned_nodes(answers)?,
            plan_context.reads(),
            &self.author,
        )?;
        plan.details.planned_by = Some(self.job.execution_id.clone());
        Ok(plan)
    }

    /// Previews the change and saves that as the execution's plan.
    pub(in crate::manager) fn plan(&mut self, mut change: Change) -> Result<()> {
        self.preview(&mut change)?.map_or(Ok(()), |plan| self.save_plan(plan, &change.spec))
    }

    pub(in crate::manager) fn save_plan(&mut self, plan: StoredPlan, spec: &ChangeSpec) -> Result<()> {
        let subject = format!("{}/{} ({})", plan.deployment_id, plan.id, plan.details.workflow_id);
        match spec.is_proposal && self.manager.nest.is_some() {
            true => self.job.store.add_plan(&plan, spec),
            false => self.job.store.audited(&self.author, "plan.create", &subject).add_plan(&plan, spec),
        }?;
        self.plan = Some(plan);
        Ok(())
    }
}

impl Plans<'_> {
    pub(in crate::manager) fn new_plan(
        &self,
        Change { spec, prepared, .. }: &Change,
        Planned { nodes, mut settings, notes }: Planned,
        reads: Vec<(Read, BlobId)>,
        author: &str,
    ) -> Result<StoredPlan> {
        let (stored, merged) = (&prepared.deployment.stored, prepared.merged.as_ref());
        let current = self.deployments().reload(stored)?;
        let own = settings::changed(&current, prepared, &nodes);
        // A child's input that only repeats what its Component gives it needs no line of its own.
        let is_repeated = |new: &Difference| {
            own.iter().any(|own| (&own.difference.before, &own.difference.after) == (&new.before, &new.after))
        };
        settings.retain(|setting| setting.kind != SettingKind::Variable || !is_repeated(&setting.difference));
        settings.splice(0..0, own);
        settings.sort_by_key(|setting| setting.kind != SettingKind::Guard);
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
                .chain(notes)
                .chain(spec.force.then(|| forced.to_owned()))
                .collect(),
            settings,
            nodes,
            basis: self.fingerprints(&current, reads)?,
            follows: None,
            followed_by: None,
            planned_by: None,
            created_by: author.to_owned(),
            allow_protected_by: spec.allow_protected.then(|| self.user.clone()).into_iter().collect(),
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
}

impl Change {
    /// Lists each instance that has something left to do. The nodes of a Component's deployment follow the Component.
    pub fn planned_nodes(&self, answers: Vec<Answered>) -> Result<Planned> {
        let (prepared, mut planned) = (&self.prepared, Planned::default());
        let mut answers: HashMap<String, Answered> =
            answers.into_iter().map(|answered| (answered.key.clone(), answered)).collect();
        let mut nodes: IndexMap<usize, Vec<PlannedNode>> = IndexMap::new();
        let node = |position: usize| {
            let Instance { id, node_id, .. } = prepared.deployment.instances[position].clone();
            vec![PlannedNode {
                node_id,
                instance_id: id,
                becomes: None,
                tasks: Vec::new(),
                within: Vec::new(),
            }]
        };
        for task in prepared.graph.in_order() {
            match task {
                Task::SetState { instance, state } => {
                    nodes.entry(*instance).or_insert_with(|| node(*instance))[0].becomes = Some(*state)
                }
                Task::Operation(_, call) => {
                    let Some(Answered { key, operation, result, .. }) = answers.remove(&prepared.key(call))
                    else {
                        continue;
                    };
                    let mut preview =
                        if let Ok(Answer::Preview(preview)) = result { Some(*preview) } else { None };
                    let child =
                        preview.as_mut().map(|own| Planned::take(own, &key)).transpose()?.unwrap_or_default();
                    let own = nodes.entry(call.instance).or_insert_with(|| node(call.instance));
                    own[0].tasks.push(PlannedTask { key, operation, preview });
                    own.extend(child.nodes);
                    planned.settings.extend(child.settings);
                    planned.notes.extend(child.notes);
                }
                Task::Join | Task::Finish { .. } => {}
            }
        }
        Ok(Planned { nodes: nodes.into_values().flatten().collect(), ..planned })
    }
}
