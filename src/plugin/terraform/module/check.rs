//! Finds drift.

use super::initialising::init;
use super::record::FailedApplies;
use super::session::{RestoredFiles, RunMode};
use super::{Module, not_installed};
use crate::model::{Answer, Cause, Drift, Error, ErrorKind, Globs, Level, Result, listing};
use crate::plugin::terraform::config::may_read_unnamed_files;
use crate::plugin::terraform::plan::{Comparison, EnginePlan, PlanDocument};
use crate::plugin::terraform::run::{PlanOptions, Run};
use crate::plugin::terraform::state::{Baseline, StateFile};

#[derive(Default)]
struct Found {
    drifts: Vec<Drift>,
    has_new_outputs: bool,
    /// Why it was planned only with the values of the last apply, if it was.
    lacks_values: Option<Error>,
}

impl Module<'_> {
    pub fn check_drift(&mut self) -> Result<()> {
        let Found { drifts, lacks_values, .. } = self.look_for_changes(false)?;
        self.answer = match lacks_values {
            None => Answer::Drift(drifts),
            Some(why) => Answer::PartialDrift(
                drifts,
                format!("pending changes were not looked for, since {}", why.message()),
            ),
        };
        Ok(())
    }

    /// A change that is merely pending leaves a Module healthy.
    pub fn check_status(&mut self) -> Result<()> {
        let drifts = self.find_drift()?;
        let harmed = drifts.iter().filter(|drift| drift.cause == Cause::Outside || drift.tainted);
        Error::all(harmed.map(|drift| {
            Error::new(format!(
                "`{}`{} {}",
                drift.address,
                if drift.message.is_some() { ":" } else { " is" },
                drift.summary()
            ))
        }))
    }

    pub(super) fn find_drift(&mut self) -> Result<Vec<Drift>> {
        self.look_for_changes(false).map(|found| found.drifts)
    }

    /// An output that has another value now, as from a data source, is no drift. Its readers need it all the same.
    pub(super) fn needs_an_apply(&mut self) -> Result<bool> {
        self.look_for_changes(true).map(|found| found.has_new_outputs || !found.drifts.is_empty())
    }

    /// Plans with today's values. Only if that finds something, and they are not those of the last
    /// apply, does it take a second plan to tell whose change is whose.
    fn look_for_changes(&mut self, with_outputs: bool) -> Result<Found> {
        let applied = self.record.applied.clone().ok_or_else(|| not_installed(self.request))?;
        let (old, mut lacks_values) = (applied.values.clone(), None);
        let (new, has_new_secrets) = match self.current_values() {
            Ok(current) => {
                self.conceal(&current.to_value());
                let renewed = old.with_secrets_of(&current);
                (renewed.clone().unwrap_or_else(|| old.clone()).updated_by(current), renewed.is_some())
            }
            // The node that it reads from reports that drift.
            Err(error) if error.kind == ErrorKind::LacksUpstream => {
                self.warn_of_old_values(&error);
                lacks_values = Some(error);
                (old.clone(), false)
            }
            Err(error) => return Err(error),
        };
        let (muted, mut plans) = (new.ignore_drift.clone(), None);
        // A check that finds nothing needs few files of a large source. Any finding is made again with all of them.
        if applied.snapshot.readable_part.is_some() && old.gives_the_same_as(&new) {
            let mut is_clean = false;
            let mut work = |run: &mut Run| {
                is_clean =
                    !may_read_unnamed_files(&run.workdir.module(run.snapshot), run.engine.version.flavor)?
                        && !plan_matters(run, &muted, with_outputs)?;
                Ok(())
            };
            match self
                .session(applied.run_spec(new.clone(), RunMode::DriftCheck { is_narrow: true }), &mut work)
                .result
            {
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                Ok(()) if is_clean => return Ok(self.found_nothing(lacks_values)),
                _ => {}
            }
        }
        let mut work = |run: &mut Run| {
            run.values = new.clone();
            let Some(current) = plan_unless_muted(run, &muted, with_outputs)? else { return Ok(()) };
            let mut as_applied = None;
            if !old.gives_the_same_as(&new) {
                run.values = old.clone();
                let mut planned = plan_unless_muted(run, &muted, false);
                // A variable that goes into a module's source has changed.
                if planned.as_ref().is_err_and(|error| run.needs_init_after(error)) {
                    planned = init(run, RestoredFiles::All, false)
                        .and_then(|_| plan_unless_muted(run, &muted, false));
                }
                as_applied = match planned {
                    Err(error) if has_new_secrets && error.kind == ErrorKind::Repeatable => None,
                    planned => Some(planned?),
                };
            }
            plans = Some((current, as_applied));
            Ok(())
        };
        self.session(applied.run_spec(new.clone(), RunMode::DriftCheck { is_narrow: false }), &mut work)
            .result?;
        let Some((current, as_applied)) = plans else { return Ok(self.found_nothing(lacks_values)) };
        let has_new_outputs = current.changes_a_known_output();
        Ok(Found { drifts: self.publish_drifts(current, as_applied, &muted)?, has_new_outputs, lacks_values })
    }

    fn found_nothing(&mut self, lacks_values: Option<Error>) -> Found {
        self.publish_clean();
        Found { lacks_values, ..Found::default() }
    }

    /// `as_applied` is the plan with the last apply's values, if one was made, and if it planned anything.
    pub(super) fn publish_drifts(
        &mut self,
        current: PlanDocument,
        as_applied: Option<Option<PlanDocument>>,
        muted: &Globs,
    ) -> Result<Vec<Drift>> {
        let baseline = self.baseline()?;
        let current = EnginePlan::of(current, &mut self.secrets);
        let comparison = Comparison { baseline: &baseline, muted };
        let drifts = match as_applied {
            None => comparison.of(&current),
            Some(document) => {
                let as_applied = document.map(|document| EnginePlan::of(document, &mut self.secrets));
                let now = self.current_values()?.variables;
                let has_new_variables =
                    self.record.applied.as_ref().is_some_and(|applied| applied.values.variables != now);
                comparison.of_both(&as_applied.unwrap_or_default(), &current, has_new_variables)
            }
        };
        current.publish_drifts(&drifts, self.published);
        if !drifts.is_empty() {
            let addresses: indexmap::IndexSet<&String> = drifts.iter().map(|drift| &drift.address).collect();
            self.host.log(Level::Warning, &format!("drifted: {}", listing(addresses)));
        }
        Ok(drifts)
    }

    pub(super) fn baseline(&mut self) -> Result<Baseline> {
        self.read_unstored_state()?;
        let state = match self.baseline.as_ref().filter(|_| !self.recorder.skips_storage) {
            Some(blob) if Some(blob) != self.recorder.blob().as_ref() => {
                StateFile::read_whole(self.host.read_blob(blob)?)?.into_plain()?.into()
            }
            _ => self.recorder.starting_state(),
        };
        let latest = Baseline::read(&state, &mut self.secrets)?;
        let Some(FailedApplies { baseline, reached }) = &self.record.failed_applies else {
            return Ok(latest);
        };
        Ok(Baseline::read(&self.host.read_blob(baseline)?, &mut self.secrets)?.updated_by(latest, reached))
    }

    pub(super) fn warn_of_old_values(&self, why: &Error) {
        self.host.log(Level::Warning, &format!("comparing with the values of the last apply, since {why}"));
    }
}

/// The plan, unless its own output shows that nothing in it matters.
fn plan_unless_muted(run: &mut Run, muted: &Globs, with_outputs: bool) -> Result<Option<PlanDocument>> {
    plan_matters(run, muted, with_outputs)?.then(|| PlanDocument::read(&run.show()?)).transpose()
}

fn plan_matters(run: &mut Run, muted: &Globs, with_outputs: bool) -> Result<bool> {
    let planned = run.plan(&PlanOptions::default())?;
    let is_quiet = |addresses: Vec<String>| addresses.iter().all(|address| muted.covers(address, None));
    Ok(planned.may_fail_checks
        || (with_outputs && planned.changes_outputs)
        || (planned.has_changes && !planned.addresses.is_some_and(is_quiet)))
}
