//! Install, reload and update: apply a source over the state.

use super::desired::{ModuleSettings, Source};
use super::origin::Origin;
use super::planner::{NewPlan, Planner};
use super::record::{Applied, Attempt};
use super::saved::check_values;
use super::session::RunMode;
use super::state_copy::BackendSync;
use super::{Module, Values};
use crate::model::{Checkpoint, Error, Level, Result, Value, listing};
use crate::plugin::terraform::run::Run;

impl Module<'_> {
    /// Fetches the source ahead of time, so that a bad one stops a workflow before it changes anything.
    /// So does a plan that is out of date, and a protected resource wherever that can be told yet.
    pub fn prepare_apply(&mut self) -> Result<()> {
        let (ModuleSettings { reload, origin, values, is_known, .. }, saved) =
            (self.read_settings()?, self.saved()?);
        let engine = self.record.engine.clone();
        let has_new_engine = self.follow_engine()?;
        // What other nodes have yet to pass on is checked at the Module's turn.
        let plan = saved.plan.as_ref().filter(|_| self.request.options.fallback.is_none());
        plan.iter().try_for_each(|plan| check_values(&plan.values, &values))?;
        self.verify(&saved)?;
        if reload.destroy_previous {
            self.check_may_destroy_all()?;
        }
        if let Some(origin) = origin.filter(|_| saved.plan.is_none()) {
            self.checks()?;
            let (source, mut planner) = (self.source(origin)?, self.planner(Some(&values)));
            if is_known && !reload.destroy_previous {
                self.check_state_stays(&source, &values)?;
            }
            let is_at_risk = !planner.guard.0.is_empty() && self.recorder.resources() > 0;
            let reversal = if is_known && is_at_risk { self.reversal()? } else { None };
            if is_known
                && is_at_risk
                && (reversal.is_some() || !self.is_untouched(&source, &values, has_new_engine)?)
            {
                // A plan that fails now may work once the nodes before this one are applied.
                let mut checked = Ok(());
                let mut judge = |planner: &mut Planner, _: &mut Run, new_plan: NewPlan| {
                    checked = planner.check(&new_plan);
                    Ok(())
                };
                let mut trial_plan = |run: &mut Run| match &reversal {
                    None => planner.plan(run).and_then(|new_plan| judge(&mut planner, run, new_plan)),
                    Some(reversal) => reversal.plan(run, &mut planner, &mut judge).map(drop),
                };
                self.session(source.run_spec(&values, RunMode::Preview), &mut trial_plan).result.ok();
                checked?;
            }
        }
        self.record.engine = engine;
        self.save()
    }

    /// Every run refuses to move the state. This does so early, where the settings give cause to look.
    fn check_state_stays(&mut self, source: &Source, values: &Values) -> Result<()> {
        if self.recorder.resources() == 0
            || self.record.applied.as_ref().is_none_or(|applied| applied.values.is_placed_as(values))
        {
            return Ok(());
        }
        let ended = self.session(source.run_spec(values, RunMode::Preview), &mut |_| Ok(()));
        if ended.would_move_state { ended.result } else { Ok(()) }
    }

    /// Adds the tainted resources to the error, because they exist and the next apply replaces them.
    fn report_tainted(&self, error: Error) -> Error {
        match self.recorder.inventory().map(|state| state.tainted) {
            Ok(tainted) if tainted.is_empty() => error,
            Ok(tainted) => {
                error.help(format!("tainted, and so replaced by the next apply: {}", listing(tainted)))
            }
            Err(unreadable) => error.and(unreadable),
        }
    }

    pub fn apply(&mut self) -> Result<()> {
        // On a resume: the engine finished this very apply after its kedge had died.
        let finished_by = self.record.applied.as_ref().and_then(|applied| applied.finished_by.as_ref());
        let ran = match finished_by == Some(&self.request.task) {
            true => self.renew_stale_copy().map(|()| self.publish_clean()),
            false => self.check_nothing_is_untracked().and_then(|()| self.run_apply()),
        };
        let ran = ran.map_err(|error| self.report_tainted(error));
        if ran.is_ok() {
            self.withdraw_plan();
        }
        let published = self.publish().and_then(|_| self.publish_source());
        ran.and(published).and_then(|()| self.store_output_secrets())
    }

    /// Outputs are passed on from the copy, and resources count as untracked by it.
    fn renew_stale_copy(&mut self) -> Result<()> {
        let Some(applied) =
            self.record.applied.clone().filter(|_| self.record.copy.sync == BackendSync::CopyStale)
        else {
            return Ok(());
        };
        self.as_applied(&applied, |run| run.pull())?;
        let state = self.recorder.inventory()?;
        self.record.untracked.retain(|untracked| !state.now_tracks(untracked));
        self.save()
    }

    fn check_nothing_is_untracked(&mut self) -> Result<()> {
        if self.record.untracked.is_empty() || self.request.accepts_untracked {
            return Ok(());
        }
        self.renew_stale_copy()?;
        if self.record.untracked.is_empty() { Ok(()) } else { Err(self.untracked_error()) }
    }

    fn run_apply(&mut self) -> Result<()> {
        let ModuleSettings { reload, origin, values, .. } = self.read_settings()?;
        let origin = origin.ok_or_else(Origin::missing)?;
        let has_new_engine = self.follow_engine()?;
        for untracked in &self.record.untracked {
            self.host.log(Level::Warning, &format!("going on by force, though untracked: {untracked}"));
        }
        let mut attempt = Attempt {
            task: self.request.task.clone(),
            before: self.record.applied.clone(),
            overrides: reload.overrides,
            location: Source::location_of(&origin),
            origin: Some(origin.clone()),
            is_partial: !self.request.options.targets.is_empty(),
            only_imports: false,
            outputs: None,
        };
        let reversal = self.reversal()?;
        let (mut saved, fallback) = (self.saved()?, &self.request.options.fallback);
        if fallback.is_some() && !saved.has_come_true(&origin, &values) {
            self.host.log(Level::Info, "Planning again, since a value is not the one that the plan expected");
            saved.dependencies = saved.plan.take().map(|plan| plan.written);
        }
        if let Some(plan) = saved.plan {
            check_values(&plan.values, &values)?;
            attempt.outputs = Some(plan.outputs.clone());
            if plan.outline.is_some() || self.plans_again() {
                let planner = Planner { shown: plan.outline.clone(), ..self.planner(Some(&values)) };
                return self.carry_out(plan.run_spec(RunMode::Apply(Box::new(attempt))), planner, reversal);
            }
            // The state also records the order of destroys, which a new source can change with no plan showing it.
            let is_new_source =
                attempt.before.as_ref().is_none_or(|before| !before.snapshot.seems_the_same(&plan.snapshot));
            if plan.has_changes || plan.encrypts || is_new_source {
                return self.apply_saved(&plan, RunMode::Apply(Box::new(attempt)));
            }
            self.record.written = Some(plan.written);
            self.publish_clean();
            return self.take_as_applied(Applied::begun(&plan.snapshot, &values, &attempt), attempt);
        }

        let mut source = self.source(origin)?;
        source.dependencies =
            saved.dependencies.filter(|own| own.is_of(&source.snapshot)).or(source.dependencies);
        if reversal.is_none() && self.is_untouched(&source, &values, has_new_engine)? {
            return self.take_as_applied(Applied::begun(&source.snapshot, &values, &attempt), attempt);
        }
        if self.request.options.is_cleared && fallback.is_none() {
            return Err(Error::new("it has changed since it was planned").help("make a new plan"));
        }
        if reload.destroy_previous {
            self.destroy_previous(&source, &values)?;
        }
        (attempt.location, attempt.origin) =
            (Source::location_of(&source.origin), Some(source.origin.clone()));
        let mut planner = self.planner_with_checks(&values)?;
        planner.limit = fallback.clone().or(planner.limit);
        let run_spec = source.run_spec(&values, RunMode::Apply(Box::new(attempt)));
        self.carry_out(run_spec, planner, reversal).map_err(|error| match reload.destroy_previous {
            true => error.help("the previous resources have been destroyed: correct this and reload"),
            false => error,
        })
    }

    /// A resumed reload must not destroy what it has itself begun to create.
    fn destroy_previous(&mut self, source: &Source, values: &Values) -> Result<()> {
        if self.record.applied.is_none() || self.record.emptied_by.as_ref() == Some(&self.request.task) {
            return Ok(());
        }
        self.trial_plan(&source.snapshot, values).map_err(|error| error.help("nothing was destroyed"))?;
        self.destroy_applied()?;
        self.record.emptied_by = Some(self.request.task.clone());
        self.published.insert("is_drifted", true);
        self.save()
    }

    /// Records an apply that would change nothing, without running it.
    fn take_as_applied(&mut self, applied: Applied, attempt: Attempt) -> Result<()> {
        self.host.log(Level::Info, "Nothing to apply");
        let was_unfinished = attempt.before.as_ref().is_some_and(|before| before.finished_by.is_none());
        self.record.keep_former_secrets(&attempt);
        self.record.applied = Some(applied);
        let outputs = attempt.before.as_ref().map(|before| before.outputs.clone()).unwrap_or_default();
        self.record.finish(attempt, outputs);
        self.save()?;
        if was_unfinished { self.host.checkpoint(Checkpoint::Applied) } else { Ok(()) }
    }

    /// What `terraform_plan` has shown no longer holds.
    pub(super) fn withdraw_plan(&mut self) {
        self.published.extend(["plan", "plain_text_plan"].map(|name| (name, Value::unknown())));
    }
}

impl Planner {
    /// Plans first only where the plan has to be looked at.
    pub(super) fn carry_out(&mut self, run: &mut Run) -> Result<()> {
        if self.needs_no_plan() {
            self.checks.on_source_before("apply", run, &self.secrets)?;
            return if self.destroys { run.destroy() } else { run.apply() };
        }
        let plan = self.plan(run)?;
        self.check(&plan).and_then(|()| run.apply_plan())
    }
}
