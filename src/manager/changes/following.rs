//! Holds each operation to the plan that is being applied, so that nothing is destroyed which that did not show.
//!
//! An operation gets either its saved engine plan to apply, or what was shown of it to judge a new one by. It
//! gets both if its plan rests on values that other nodes have yet to pass on.

use std::collections::HashMap;

use super::Change;
use super::spec::{ChangeSpec, PreparedChange};
use super::steps::UNDO;
use crate::manager::Plans;
use crate::manager::components::part_of_plan;
use crate::manager::runner::Runner;
use crate::model::{Effect, PlanOutcome, Result, ShownActions};
use crate::plugin::ComponentTask;
use crate::store::{PlanStatus, PlannedTask, StoredPlan};

impl Runner<'_> {
    /// A resume is held to the plan too. An approval outlasts a kill, but not a failure, which outdates the plan.
    pub(super) fn recall_plan(&self, change: &mut Change) -> Result<()> {
        let needs_approval = change.prepared.deployment.stored.details.require_approval;
        if change.plan.is_none() && change.spec.round.as_deref() != Some(UNDO) {
            let plan = self.job.store.plan_applied_by(&self.job.execution_id)?;
            // A child may have been killed between the end of its plan and that of its execution.
            let has_just_ended =
                |plan: &StoredPlan| self.manager.nest.is_some() && plan.status == PlanStatus::Applied;
            change.plan =
                plan.filter(|plan| !needs_approval || plan.status.is_open() || has_just_ended(plan));
        }
        Ok(())
    }
}

impl Plans<'_> {
    pub(super) fn follow(
        &self,
        prepared: &mut PreparedChange,
        spec: &mut ChangeSpec,
        plan: &StoredPlan,
    ) -> Result<()> {
        let tasks =
            plan.details.nodes.iter().filter(|node| node.within.is_empty()).flat_map(|node| &node.tasks);
        let tasks: HashMap<&String, &PlannedTask> = tasks.map(|task| (&task.key, task)).collect();
        // Once an apply has begun, the engine's files no longer fit the states.
        let is_resumed = plan.execution_id.is_some();
        let needs_approval = spec.is_strict_on(&prepared.deployment);
        for call in prepared.graph.calls_mut() {
            let key = call.key(&prepared.deployment.instances);
            let (task, has_effect) = (tasks.get(&key), call.effect() != Effect::None);
            if ComponentTask::named(call.operation.plain_implementation()).is_some() {
                call.options.child_plan = Some(part_of_plan(plan, &key, needs_approval)?);
            }
            // A resume would also update what the run itself has just installed, which nobody has approved.
            spec.done.extend((is_resumed && needs_approval && has_effect && task.is_none()).then_some(key));
            let options = &mut call.options;
            let Some(preview) = task.and_then(|task| task.preview.as_ref()) else {
                options.shown = Some(ShownActions::default());
                continue;
            };
            if !is_resumed || needs_approval {
                options.saved.clone_from(&preview.saved);
                options.is_cleared = preview.outcome != PlanOutcome::Deferred;
            }
            if is_resumed || preview.documents.is_none() {
                let is_all = options.is_cleared || (needs_approval && preview.speculative.is_some());
                options.shown = Some(ShownActions::of(self.diff_of(preview)?, is_all));
            }
            if options.is_cleared && preview.rests_on_others {
                // An approval of certain values does not cover the same actions with other values.
                let shown = if needs_approval { Vec::new() } else { self.diff_of(preview)? };
                options.fallback = Some(ShownActions::of(shown, needs_approval));
            }
        }
        Ok(())
    }
}
