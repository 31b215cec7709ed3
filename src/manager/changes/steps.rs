//! The steps of a change: approval, preparation, storing its definition, its tasks, and what follows them.

use super::Change;
use super::spec::{ChangeSpec, Work};
use crate::executor::Deployment;
use crate::manager::runner::Runner;
use crate::model::{Error, ErrorKind, PlanOutcome, Result};
use crate::plugin;
use crate::store::{PlanStatus, StoredPlan};

/// The round of a change that undoes the one before it.
pub const UNDO: &str = "rollback";

/// How far one part of a change has got.
#[derive(PartialEq)]
enum Part {
    NotBegun,
    /// What the plan did not show is left for another.
    HeldBack,
    Walked,
}

impl Runner<'_> {
    pub(in crate::manager) fn change(&mut self, mut change: Change) -> Result<()> {
        let stored = change.prepared.deployment.stored.clone();
        let (builds, makes_a_revision) = (change.builds(), change.makes_a_revision());
        let moves_off_revision = change.moves_off_revision();
        self.manager.plans().note_stale_plans(&stored)?;
        self.recall_plan(&mut change)?;
        // Until it has begun, a resume could only go around the plan, or lose the new definition.
        if change.plan.as_ref().is_some_and(|plan| plan.execution_id.is_none())
            || change.prepared.merged.is_some()
        {
            self.job.store.set_spec(&self.job.execution_id, &ChangeSpec::of(Work::Nothing))?;
        }
        let mut earlier_plan = None;
        loop {
            if change.needs_a_plan() || earlier_plan.is_some() {
                change.plan = self.propose(&mut change, earlier_plan.take())?;
                if change.plan.is_none() {
                    return Ok(());
                }
            }
            let part = self.part(&mut change, moves_off_revision)?;
            if part == Part::NotBegun {
                return Ok(());
            }
            let Change { spec, prepared, plan, rolls_back } = &mut change;
            let now = self.manager.changes().forget_destroyed(&stored)?;
            self.end_drift_of_uninstalled(&now)?;
            if self.has_failed() {
                if let Some(undo) = spec.undo.clone().filter(|_| !self.report.cancelled) {
                    return self.undo(now, spec, undo, "undoing the change");
                }
                let may_roll_back = builds
                    && !self.report.cancelled
                    && spec.round.as_deref() != Some(UNDO)
                    && spec.back_to().is_none();
                let is_wanted = *rolls_back || stored.details.rollback_on_failure;
                return if may_roll_back && is_wanted { self.roll_back(now, spec) } else { Ok(()) };
            }
            if part == Part::Walked {
                return match moves_off_revision {
                    true => self.note_change_is_done(&now, spec, makes_a_revision),
                    false => Ok(()),
                };
            }
            // The parent plans the rest, together with its own.
            if self.manager.nest.is_some() {
                return Err(Error::new("the rest of its deployment is left for another plan")
                    .kind(ErrorKind::Unplanned));
            }
            spec.done.extend(self.job.store.succeeded_tasks(&self.job.execution_id)?);
            (*prepared, earlier_plan) =
                (self.manager.changes().prepare_change(now, spec)?, plan.take().map(|plan| plan.id));
        }
    }

    /// Saves a plan and stops. Only a follow-up in which nothing changes is given back, to be applied at once.
    fn propose(&mut self, change: &mut Change, follows: Option<String>) -> Result<Option<StoredPlan>> {
        let Some(mut plan) = self.preview(change)? else { return Ok(None) };
        let spec = &change.spec;
        let previews = || plan.details.nodes.iter().flat_map(|node| node.previews());
        if follows.is_some() && previews().all(|preview| preview.outcome == PlanOutcome::NoChanges) {
            plan.status = PlanStatus::Applied;
            return Ok(Some(plan));
        }
        if !spec.allow_protected && follows.is_none() {
            plugin::refuse_protected(&plan.details.protected())?;
        }
        let needs_approval = change.prepared.deployment.stored.details.require_approval;
        let (id, is_protected) = (plan.id.clone(), !plan.details.protected().is_empty());
        let problem = match &follows {
            None => "this needs approval".to_owned(),
            Some(earlier) if spec.is_strict_on(&change.prepared.deployment) => {
                format!("plan {earlier} is applied, and the deferred nodes need approval")
            }
            Some(earlier) => {
                format!("plan {earlier} is applied as far as it showed, and the rest would destroy more")
            }
        };
        plan.details.follows.clone_from(&follows);
        self.save_plan(plan, spec)?;
        if let Some(earlier) = follows {
            self.job.store.amend_plan(&earlier, |earlier| {
                earlier.details.followed_by = Some(id.clone());
                Ok(())
            })?;
        }
        let approve = if needs_approval { format!("kedge plans approve {id} && ") } else { String::new() };
        let allow = if is_protected { " -p allow_protected=true" } else { "" };
        Err(Error::new(format!("{problem}: plan {id} is saved"))
            .kind(ErrorKind::NeedsApproval)
            .help(format!("to go on: {approve}kedge plans apply {id}{allow}")))
    }

    fn part(&mut self, change: &mut Change, moves_off_revision: bool) -> Result<Part> {
        let (manager, stored) = (self.manager, change.prepared.deployment.stored.clone());
        if moves_off_revision {
            manager.changes().note_change_begins(stored.key, &change.spec)?;
        }
        self.write_edited_states(&change.prepared, &change.spec)?;
        self.prepare(change)?;
        let Change { spec, prepared, plan, .. } = change;
        // A follow-up in which nothing changes is not stored.
        let plan = plan.as_ref().filter(|plan| plan.status.is_open() || plan.execution_id.is_some());
        if self.has_failed() {
            if moves_off_revision {
                self.note_change_is_refused(spec, plan.is_some())?;
            }
            let Some(plan) = plan else { return Ok(Part::NotBegun) };
            let stale = self.report.errors.extract_if(.., |error| error.kind == ErrorKind::Stale);
            let because: Vec<String> = stale.map(|error| error.to_string()).collect();
            return if because.is_empty() {
                Ok(Part::NotBegun)
            } else {
                Err(manager.plans().refuse_as_stale(plan, because))
            };
        }

        self.positions.has_begun |= moves_off_revision;
        if let Some(plan) = plan.filter(|plan| plan.execution_id.is_none()) {
            manager.plans().take_plan(&plan.id, &self.job.execution_id, spec.allow_protected)?;
        }
        if let Some(merged) = &prepared.merged {
            spec.edited = self.announce_writes(&merged.state_edits, &prepared.deployment, spec)?;
        }
        let has_moves = prepared.merged.is_some();
        manager.changes().commit(prepared, spec, &self.job.execution_id)?;
        if has_moves {
            self.write_edited_states(prepared, spec)?;
        }
        let instances = &prepared.deployment.instances;
        let is_held = spec.is_strict_on(&prepared.deployment)
            && prepared
                .graph
                .hold_back(|call| call.needs_clearance() && !spec.done.contains(&call.key(instances)));
        if !self.has_failed() {
            self.walk(&prepared.graph)?;
        }
        let has_unplanned = std::mem::take(&mut self.report.has_unplanned);
        plan.iter().try_for_each(|plan| manager.plans().end_plan(&plan.id, !self.has_failed()))?;
        Ok(if is_held || has_unplanned { Part::HeldBack } else { Part::Walked })
    }

    /// Finds what would stop the change, before any node is touched. That goes into the report.
    pub(in crate::manager) fn prepare(&mut self, change: &mut Change) -> Result<()> {
        self.follow_renames(change)?;
        self.follow_moves(change)?;
        if self.has_failed() {
            return Ok(());
        }
        let Change { spec, prepared, plan, .. } = change;
        plan.iter().try_for_each(|plan| self.manager.plans().follow(prepared, spec, plan))?;
        for note in prepared.graph.notes.iter().chain(prepared.merged.iter().flat_map(|merged| &merged.notes))
        {
            self.warn(note)?;
        }
        self.turn_to(prepared, spec, None);
        self.walk(&prepared.graph.preparations()).map(drop)
    }

    /// Whatever comes of it, the execution has failed.
    fn roll_back(&mut self, now: Deployment, failed: &ChangeSpec) -> Result<()> {
        let Some(revision) = self.job.store.position(now.stored.key)?.revision else {
            return self.warn("there is no revision to roll back to, so what was made is left as it is");
        };
        let work = self.manager.changes().rollback_work(&now, Some(revision))?;
        self.undo(now, failed, work, &format!("rolling back to revision {revision}"))?;
        self.rolled_back_to = Some(revision);
        Ok(())
    }

    fn undo(&mut self, now: Deployment, failed: &ChangeSpec, work: Work, doing: &str) -> Result<()> {
        self.warn(doing)?;
        let spec = ChangeSpec {
            force: failed.force,
            allow_protected: failed.allow_protected,
            round: Some(UNDO.to_owned()),
            ..ChangeSpec::of(work)
        };
        let id = now.stored.id.clone();
        let prepared = self.manager.changes().prepare_change(now, &spec)?;
        let failure = std::mem::take(&mut self.report);
        let result = self.change(Change { spec, prepared, plan: None, rolls_back: false });
        let undoing = std::mem::replace(&mut self.report, failure);
        self.job.store.set_spec(&self.job.execution_id, &ChangeSpec::of(Work::Nothing))?;
        let errors =
            undoing.errors.into_iter().chain(result.err()).chain(undoing.cancelled.then(Error::cancelled));
        let again = format!("do not repeat the command, but go on with `kedge rollback {id}`");
        Error::all(errors.map(|error| error.within(doing))).map_err(|error| error.help(again))
    }
}
