//! `protect`: resources that no run may destroy, replace or forget unless it is told that it may.

use super::record::Record;
use super::{Module, Values};
use crate::model::{Error, Globs, Result, listing};
use crate::plugin::terraform::plan::EnginePlan;
use crate::plugin::terraform::state::{Edit, Mark};

impl Module<'_> {
    pub(super) fn protected_patterns(&self, desired: Option<&Values>) -> Globs {
        let current = self.current_values().ok();
        patterns_of(
            &self.record,
            desired.into_iter().chain(&current).flat_map(|values| values.protect.0.clone()).collect(),
        )
    }

    /// What this run has to respect.
    pub(super) fn guard(&self, desired: Option<&Values>) -> Globs {
        if self.request.options.allow_protected { Globs::default() } else { self.protected_patterns(desired) }
    }

    /// Refuses to destroy everything if anything is protected. That needs no plan.
    pub(super) fn check_may_destroy_all(&mut self) -> Result<()> {
        let guard = self.guard(None);
        if guard.0.is_empty() {
            return Ok(());
        }
        self.read_unstored_state()?;
        let state = self.inventory_ahead()?;
        let protected = state.addresses().filter(|address| guard.covers(address, None));
        refusal(&protected.map(str::to_owned).collect::<Vec<_>>())
    }
}

/// The patterns of the last apply count too, so that one change cannot both lift a protection and destroy.
pub fn patterns_of(record: &Record, current: Vec<String>) -> Globs {
    let applied = record.applied.iter().flat_map(|applied| applied.values.protect.0.clone());
    let mut patterns = Globs(current.into_iter().chain(applied).chain(record.protected.0.clone()).collect());
    // A move does not lift a protection.
    for edit in record.edits.since(Mark::default()) {
        if let Edit::Move { from, to } = edit
            && patterns.covers(&from.to_string(), None)
        {
            patterns.0.push(to.to_string());
        }
    }
    patterns
}

/// The protected resources that the plan destroys, replaces or forgets.
pub fn destroyed_among(plan: &EnginePlan, protected: &Globs) -> Vec<String> {
    let destroyed = plan.changes.iter().filter(|change| !change.keeps_the_object() && !change.is_deposed);
    destroyed
        .filter(|change| {
            change
                .previous_address
                .iter()
                .chain([&change.raw_address])
                .any(|address| protected.covers(address, None))
        })
        .map(|change| change.address.clone())
        .collect()
}

pub fn refusal(protected: &[String]) -> Result<()> {
    if protected.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("{REFUSED}: {}", listing(protected)))
        .help("if that is meant, add `-p allow_protected=true`"))
}

const REFUSED: &str = "this would destroy, replace or forget what is protected";

/// Whether any part of the error is a `refusal`.
pub fn is_about_protection(error: &Error) -> bool {
    error.diagnostics().iter().any(|own| own.message.contains(REFUSED))
}

/// A heal applies today's values, and one of them may have changed unnoticed.
pub fn check_only_mends(plan: &EnginePlan) -> Result<()> {
    let destroyed = destroyed_among(plan, &Globs(vec!["*".to_owned()]));
    if destroyed.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!("healing it would destroy or replace {}", listing(destroyed)))
        .help("`kedge drift check` shows why. If that is meant, add `-p allow_protected=true`"))
}
