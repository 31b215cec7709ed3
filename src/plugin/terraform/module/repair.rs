//! Undoes outside drift: applies the last applied source and values to the resources in the input
//! `addresses`, and to no other.

use indexmap::IndexSet;

use super::planner::{NewPlan, Planner};
use super::record::Applied;
use super::saved::Saved;
use super::session::RunMode;
use super::{Module, not_installed};
use crate::model::{Cause, Checkpoint, Drift, Error, Globs, Result, listing, without_keys};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::plan::{Comparison, EnginePlan};
use crate::plugin::terraform::run::Run;
use crate::plugin::terraform::state::Baseline;

struct Repair {
    addresses: Vec<String>,
    baseline: Baseline,
    planner: Planner,
}

impl Module<'_> {
    pub fn repair(&mut self) -> Result<()> {
        let (applied, mut repair) = self.requested_repair()?;
        let ran = match self.saved()?.plan {
            Some(plan) if !self.plans_again() => self.apply_saved(&plan, RunMode::ChangeState),
            None if self.request.options.is_cleared => Ok(()),
            _ => self.as_applied(&applied, |run| match repair.plan(run)? {
                Some(new_plan) => repair.planner.check(&new_plan).and_then(|()| run.apply_plan()),
                None => Ok(()),
            }),
        };
        let ran = ran.and_then(|()| self.host.checkpoint(Checkpoint::Applied));
        let published = self.publish().map(drop);
        ran.and(published).and_then(|()| self.store_output_secrets())
    }

    pub fn prepare_repair(&mut self) -> Result<()> {
        self.verify(&self.saved()?)
    }

    pub fn preview_repair(&mut self) -> Result<()> {
        let ((applied, mut repair), protected) = (self.requested_repair()?, self.protected_patterns(None));
        let mut kept = None;
        self.as_applied(&applied, |run| {
            let new_plan = repair.plan(run)?;
            // One that would be refused must stay out of the plan, or it would hold up the other Modules' repairs.
            new_plan.iter().try_for_each(|new_plan| repair.planner.check(new_plan))?;
            kept =
                new_plan.map(|new_plan| repair.planner.keep(run, new_plan, &protected, false)).transpose()?;
            Ok(())
        })?;
        self.answer_with_kept(kept, Saved::default())
    }

    fn requested_repair(&mut self) -> Result<(Applied, Repair)> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        if !self.record.untracked.is_empty() {
            return Err(self.untracked_error());
        }
        if applied.finished_by.is_none() {
            return Err(Error::new("its last apply did not finish, and a repair would go on with that")
                .help("resume that execution, or reload the Module"));
        }
        let repair = Repair {
            addresses: Fields::of(&self.request.inputs).texts("addresses")?,
            baseline: self.baseline()?,
            planner: Planner { must_refresh: true, ..self.planner(None) },
        };
        Ok((applied, repair))
    }
}

impl Repair {
    /// None if the drift has gone by itself.
    fn plan(&mut self, run: &mut Run) -> Result<Option<NewPlan>> {
        self.planner.targets.clear();
        let mut new_plan = self.planner.plan(run)?;
        let targets = new_plan.plan.changes.iter().filter(|change| self.addresses.contains(&change.address));
        // A key that holds a secret must stay out of the engine's arguments.
        let targets: Vec<String> = targets
            .map(|change| match change.address == change.raw_address {
                true => change.address.clone(),
                false => without_keys(&change.raw_address),
            })
            .collect();
        if targets.is_empty() {
            return Ok(None);
        }
        if new_plan.plan.changes.iter().any(|change| !self.addresses.contains(&change.address)) {
            self.planner.targets = targets;
            new_plan = self.planner.plan(run)?;
            self.planner.targets.clear();
        }
        match self.unwanted(&new_plan.plan).as_slice() {
            [] => Ok(Some(new_plan)),
            others => Err(Error::new(format!(
                "a repair would also apply a change to {} that is pending, or that destroys it",
                listing(others)
            ))
            .help("reload the Module to apply it all")),
        }
    }

    /// The addresses in `plan` that must not be changed. What the repaired resources depend on cannot be
    /// left out, so a muted attribute of it is put back, and what every apply remakes is remade.
    fn unwanted(&self, plan: &EnginePlan) -> Vec<String> {
        let drifts = Comparison { baseline: &self.baseline, muted: &Globs::default() }.of_resources(plan);
        let is_unwanted = |drift: &Drift| match self.addresses.contains(&drift.address) {
            true => !drift.is_repairable(),
            false => drift.cause == Cause::Pending || drift.actions != ["update"],
        };
        let unwanted: IndexSet<String> =
            drifts.into_iter().filter(is_unwanted).map(|drift| drift.address).collect();
        unwanted.into_iter().collect()
    }
}
