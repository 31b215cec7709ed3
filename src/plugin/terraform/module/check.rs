//! Finds drift, and repairs what was changed outside.

use super::record::Applied;
use super::session::Intent;
use super::{Module, Values, not_installed};
use crate::model::{
    Answer, Cause, Checkpoint, Drift, Error, ErrorKind, Globs, Level, Result, listing, without_keys,
};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::plan::{Comparison, EnginePlan};
use crate::plugin::terraform::run::{PlanOptions, Run};
use crate::plugin::terraform::state::Baseline;

impl Module<'_> {
    pub fn check_drift(&mut self) -> Result<()> {
        self.answer = Answer::Drift(self.find_drift()?);
        Ok(())
    }

    /// A change that is merely pending leaves a Module healthy.
    pub fn check_status(&mut self) -> Result<()> {
        let drifts = self.find_drift()?;
        let harmed = drifts.iter().filter(|drift| drift.cause == Cause::Outside || drift.tainted);
        Error::all(harmed.map(|drift| Error::new(format!("`{}` is {}", drift.address, drift.summary()))))
    }

    /// Plans with today's values. Only if that finds something, and they are not those of the last
    /// apply, does it take a second plan to tell whose change is whose.
    fn find_drift(&mut self) -> Result<Vec<Drift>> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        let old = Values { provider_upgrade: false, ..applied.values.clone() };
        let (new, has_new_secrets) = match self.current_values() {
            Ok(current) => {
                self.conceal(&current.to_value());
                let renewed = old.with_secrets_of(&current);
                (renewed.clone().unwrap_or_else(|| old.clone()).updated_by(current), renewed.is_some())
            }
            // The node that it reads from reports that drift.
            Err(error) if error.kind == ErrorKind::LacksUpstream => {
                self.warn_of_old_values(&error);
                (old.clone(), false)
            }
            Err(error) => return Err(error),
        };
        let (muted, mut plans) = (new.ignore_drift.clone(), None);
        let mut work = |run: &mut Run| {
            let Some(current) = plan_unless_muted(run, &muted)? else { return Ok(()) };
            let mut as_applied = None;
            if !old.gives_the_same_as(&new) {
                run.values = old.clone();
                as_applied = match plan_unless_muted(run, &muted) {
                    Err(error) if has_new_secrets && error.kind == ErrorKind::Repeatable => None,
                    planned => Some(planned?),
                };
            }
            plans = Some((current, as_applied));
            Ok(())
        };
        self.session(&applied.snapshot, new.clone(), Intent::Look, &mut work).result?;
        let Some((current, as_applied)) = plans else {
            self.publish_clean();
            return Ok(Vec::new());
        };
        self.publish_drifts(&current, as_applied.as_ref().map(Option::as_deref), &muted)
    }

    /// `as_applied` is the plan with the last apply's values, if one was made, and if it planned anything.
    pub(super) fn publish_drifts(
        &mut self,
        current: &[u8],
        as_applied: Option<Option<&[u8]>>,
        muted: &Globs,
    ) -> Result<Vec<Drift>> {
        let baseline = self.baseline()?;
        let current = EnginePlan::read(current, &mut self.secrets)?;
        let comparison = Comparison { baseline: &baseline, muted };
        let drifts = match as_applied {
            None => comparison.of(&current),
            Some(json) => {
                let as_applied = json.map(|json| EnginePlan::read(json, &mut self.secrets)).transpose()?;
                comparison.of_both(&as_applied.unwrap_or_default(), &current)
            }
        };
        current.publish_drifts(&drifts, self.published);
        if !drifts.is_empty() {
            let addresses: indexmap::IndexSet<&String> = drifts.iter().map(|drift| &drift.address).collect();
            self.host.log(Level::Warning, &format!("drifted: {}", listing(addresses)));
        }
        Ok(drifts)
    }

    /// Applies the last applied source and values to the resources in the input `addresses`, and to no other.
    pub fn repair(&mut self) -> Result<()> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        self.check_can_repair(&applied)?;
        let wanted = Fields::of(&self.request.inputs).texts("addresses")?;
        let muted = self.current_values().map_or(applied.values.ignore_drift.clone(), |now| now.ignore_drift);
        let (baseline, mut secrets) = (self.baseline()?, self.secrets.clone());
        let comparison = Comparison { baseline: &baseline, muted: &muted };
        let ran = self.as_applied(&applied, |run| {
            let mut plan = |run: &mut Run, targets: &[String]| -> Result<EnginePlan> {
                run.plan(&PlanOptions { targets, ..PlanOptions::default() })?;
                EnginePlan::read(&run.show()?, &mut secrets)
            };
            let mut planned = plan(run, &[])?;
            if !unwanted(&planned, &comparison, &wanted).is_empty() {
                let targets = planned.changes.iter().filter(|change| wanted.contains(&change.address));
                // A key that holds a secret must stay out of the engine's arguments.
                let targets: Vec<String> = targets
                    .map(|change| match change.address == change.raw_address {
                        true => change.address.clone(),
                        false => without_keys(&change.raw_address),
                    })
                    .collect();
                if targets.is_empty() {
                    return Ok(());
                }
                planned = plan(run, &targets)?;
            }
            match unwanted(&planned, &comparison, &wanted).as_slice() {
                [] => run.apply_plan(),
                others => Err(Error::new(format!(
                    "a repair would also apply a change to {} that is pending or muted",
                    listing(others)
                ))
                .help("reload the Module to apply it all")),
            }
        });
        let ran = ran.and_then(|()| self.host.checkpoint(Checkpoint::Applied));
        let published = self.publish().map(drop);
        ran.and(published).and_then(|()| self.store_output_secrets())
    }

    fn check_can_repair(&self, applied: &Applied) -> Result<()> {
        if !self.record.untracked.is_empty() {
            return Err(self.untracked_error());
        }
        match applied.finished_by {
            Some(_) => Ok(()),
            None => Err(Error::new("its last apply did not finish, and a repair would go on with that")
                .help("resume that execution, or reload the Module")),
        }
    }

    fn baseline(&mut self) -> Result<Baseline> {
        let state = match &self.request.baseline {
            Some(blob) => self.host.read_blob(blob)?,
            None => self.keeper.starting_state(),
        };
        Baseline::read(&state, &mut self.secrets)
    }

    pub(super) fn warn_of_old_values(&self, why: &Error) {
        self.host.log(Level::Warning, &format!("comparing with the values of the last apply, since {why}"));
    }
}

/// The plan's JSON, unless its own output shows that nothing in it matters.
fn plan_unless_muted(run: &mut Run, muted: &Globs) -> Result<Option<Vec<u8>>> {
    let planned = run.plan(&PlanOptions { without_lock: true, ..PlanOptions::default() })?;
    let is_quiet = |addresses: Vec<String>| addresses.iter().all(|address| muted.covers(address, None));
    (planned.has_changes && !planned.addresses.is_some_and(is_quiet)).then(|| run.show()).transpose()
}

/// The addresses in `plan` that a repair of `wanted` must not change.
fn unwanted(plan: &EnginePlan, comparison: &Comparison, wanted: &[String]) -> Vec<String> {
    let drifts = comparison.of(plan);
    let has = |address: &str, cause| drifts.iter().any(|drift| drift.is(address, cause));
    let addresses = plan.changes.iter().map(|change| change.address.clone());
    addresses
        .filter(|address| {
            !wanted.contains(address) || !has(address, Cause::Outside) || has(address, Cause::Pending)
        })
        .collect()
}
