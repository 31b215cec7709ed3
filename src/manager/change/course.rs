//! The course of a change: approval, preparation, storing its definition, its tasks, and what follows them.

use std::collections::HashMap;

use super::Change;
use super::recipe::{Recipe, Stage, Work};
use crate::executor::Deployment;
use crate::manager::running::Running;
use crate::model::{Error, ErrorKind, Prospect, Result};
use crate::plugin;
use crate::store::{PlanStatus, PlannedTask, StoredPlan};

/// The round of a change that undoes the one before it.
pub(super) const UNDO: &str = "rollback";

/// How far one part of a change has got.
#[derive(PartialEq)]
enum Part {
    NotBegun,
    /// Its deferred nodes are left for another plan.
    HeldBack,
    Walked,
}

impl Running<'_> {
    pub(in crate::manager) fn change(&mut self, mut change: Change) -> Result<()> {
        let stored = change.stage.deployment.stored.clone();
        let (builds, makes_a_revision) = (change.builds(), change.makes_a_revision());
        let moves_off_revision = change.moves_off_revision();
        // Until it has begun, a resume could only go around the plan, or lose the new definition.
        if change.plan.is_some() || change.stage.merged.is_some() {
            self.job.store.set_recipe(&self.job.execution_id, &Recipe::of(Work::Nothing))?;
        }
        let mut earlier_plan = None;
        loop {
            if change.needs_a_plan() {
                change.plan = self.propose(&mut change, earlier_plan.take())?;
                if change.plan.is_none() {
                    return Ok(());
                }
            }
            let part = self.part(&mut change, moves_off_revision)?;
            if part == Part::NotBegun {
                return Ok(());
            }
            let Change { recipe, stage, plan, rolls_back } = &mut change;
            let now = self.manager.forget_destroyed(&stored)?;
            self.end_drift_of_uninstalled(&now)?;
            if self.has_failed() {
                if let Some(undo) = recipe.undo.clone().filter(|_| !self.report.cancelled) {
                    return self.undo(now, recipe, undo, "undoing the change");
                }
                let may_roll_back = builds
                    && !self.report.cancelled
                    && recipe.round.as_deref() != Some(UNDO)
                    && recipe.back_to().is_none();
                let is_wanted = *rolls_back || stored.details.rollback_on_failure;
                return if may_roll_back && is_wanted { self.roll_back(now, recipe) } else { Ok(()) };
            }
            if part == Part::Walked {
                return match moves_off_revision {
                    true => self.note_change_is_done(&now, recipe, makes_a_revision),
                    false => Ok(()),
                };
            }
            recipe.done.extend(self.job.store.succeeded_tasks(&self.job.execution_id)?);
            (*stage, earlier_plan) = (self.manager.stage(now, recipe)?, plan.take().map(|plan| plan.id));
        }
    }

    /// Saves a plan and stops. Only a follow-up in which nothing changes is given back, to be applied at once.
    fn propose(&mut self, change: &mut Change, follows: Option<String>) -> Result<Option<StoredPlan>> {
        let Some(mut plan) = self.preview(change)? else { return Ok(None) };
        let recipe = &change.recipe;
        let previews = || plan.details.nodes.iter().flat_map(|node| node.previews());
        if follows.is_some() && previews().all(|preview| preview.prospect == Prospect::NoChanges) {
            plan.status = PlanStatus::Applied;
            return Ok(Some(plan));
        }
        if !recipe.allow_protected && follows.is_none() {
            plugin::refuse_protected(
                &previews().flat_map(|preview| preview.protected.clone()).collect::<Vec<_>>(),
            )?;
        }
        let (id, what) =
            (plan.id.clone(), if follows.is_some() { "the deferred nodes need" } else { "this needs" });
        plan.details.follows = follows;
        self.save_plan(plan, recipe)?;
        Err(Error::new(format!("{what} approval: plan {id} is saved"))
            .kind(ErrorKind::NeedsApproval)
            .help(format!("to go on: kedge plans approve {id} && kedge plans apply {id}")))
    }

    fn part(&mut self, change: &mut Change, moves_off_revision: bool) -> Result<Part> {
        let (manager, stored) = (self.manager, change.stage.deployment.stored.clone());
        if moves_off_revision {
            manager.note_change_begins(stored.key, &change.recipe)?;
        }
        self.prepare(change)?;
        let Change { recipe, stage, plan, .. } = change;
        let mut plan = plan.as_mut().filter(|plan| plan.status.is_open());
        if self.has_failed() {
            if moves_off_revision {
                self.note_change_is_refused(recipe, plan.is_some())?;
            }
            let Some(plan) = plan else { return Ok(Part::NotBegun) };
            let stale = self.report.errors.extract_if(.., |error| error.kind == ErrorKind::Stale);
            let because: Vec<String> = stale.map(|error| error.to_string()).collect();
            return if because.is_empty() {
                Ok(Part::NotBegun)
            } else {
                Err(manager.mark_stale(plan, because))
            };
        }

        self.positions.has_begun |= moves_off_revision;
        if let Some(plan) = &mut plan {
            plan.execution_id = Some(self.job.execution_id.clone());
            manager.update_plan(plan, plan.status)?;
        }
        manager.commit(stage, recipe, &self.job.execution_id)?;
        let instances = &stage.deployment.instances;
        let is_held = stored.details.require_approval
            && stage
                .graph
                .hold_back(|call| call.needs_clearance() && !recipe.done.contains(&call.key(instances)));
        self.walk(&stage.graph)?;
        if let Some(plan) = plan.filter(|_| !self.has_failed()) {
            let was = std::mem::replace(&mut plan.status, PlanStatus::Applied);
            manager.update_plan(plan, was)?;
        }
        Ok(if is_held { Part::HeldBack } else { Part::Walked })
    }

    /// Finds what would stop the change, before any node is touched. That goes into the report.
    fn prepare(&mut self, change: &mut Change) -> Result<()> {
        self.follow_renames(change)?;
        if self.has_failed() {
            return Ok(());
        }
        let Change { recipe, stage, plan, .. } = change;
        plan.iter().for_each(|plan| follow(stage, plan));
        for note in stage.graph.notes.iter().chain(stage.merged.iter().flat_map(|merged| &merged.notes)) {
            self.warn(note)?;
        }
        self.turn_to(stage, recipe, None);
        self.walk(&stage.graph.preparations()).map(drop)
    }

    /// Whatever comes of it, the execution has failed.
    fn roll_back(&mut self, now: Deployment, failed: &Recipe) -> Result<()> {
        let Some(revision) = self.job.store.position(now.stored.key)?.revision else {
            return self.warn("there is no revision to roll back to, so what was made is left as it is");
        };
        let work = self.manager.rollback_work(&now, Some(revision))?;
        self.undo(now, failed, work, &format!("rolling back to revision {revision}"))?;
        self.rolled_back_to = Some(revision);
        Ok(())
    }

    fn undo(&mut self, now: Deployment, failed: &Recipe, work: Work, doing: &str) -> Result<()> {
        self.warn(doing)?;
        let recipe = Recipe {
            force: failed.force,
            allow_protected: failed.allow_protected,
            round: Some(UNDO.to_owned()),
            ..Recipe::of(work)
        };
        let id = now.stored.id.clone();
        let stage = self.manager.stage(now, &recipe)?;
        let failure = std::mem::take(&mut self.report);
        let result = self.change(Change { recipe, stage, plan: None, rolls_back: false });
        let undoing = std::mem::replace(&mut self.report, failure);
        self.job.store.set_recipe(&self.job.execution_id, &Recipe::of(Work::Nothing))?;
        let errors =
            undoing.errors.into_iter().chain(result.err()).chain(undoing.cancelled.then(Error::cancelled));
        let again = format!("do not repeat the command, but go on with `kedge rollback {id}`");
        Error::all(errors.map(|error| error.within(doing))).map_err(|error| error.help(again))
    }
}

/// Gives each operation its part of `plan`.
fn follow(stage: &mut Stage, plan: &StoredPlan) {
    let tasks = plan.details.nodes.iter().flat_map(|node| &node.tasks);
    let tasks: HashMap<&String, &PlannedTask> = tasks.map(|task| (&task.key, task)).collect();
    for call in stage.graph.calls_mut() {
        if let Some(preview) =
            tasks.get(&call.key(&stage.deployment.instances)).and_then(|task| task.preview.as_ref())
        {
            call.directions.saved.clone_from(&preview.saved);
            call.directions.is_cleared = preview.prospect != Prospect::Deferred;
        }
    }
}
