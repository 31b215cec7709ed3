//! A plan that was made earlier: whether it still holds, and carrying it out.
//!
//! It is stored as JSON: a field may be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};

use super::origin::Origin;
use super::protection::refusal;
use super::session::{RestoredFiles, RunMode, RunSpec};
use super::{Module, Snapshot, Values};
use crate::model::{BlobId, Context, Error, ErrorKind, Result, from_deep_json, listing};
use crate::plugin::terraform::engine::Engine;
use crate::plugin::terraform::run::{Run, WrittenFiles};
use crate::plugin::terraform::state::{Edit, StatePlace};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    /// The source, if it was fetched for this plan and so may have changed since.
    pub fetched: Option<(Origin, Snapshot)>,
    /// None if it was deferred, or there was nothing to ask the engine.
    pub plan: Option<SavedPlan>,
    /// Where the source was expected to be.
    pub origin: Option<Origin>,
    /// The lock file and child modules of a speculative plan.
    pub dependencies: Option<WrittenFiles>,
}

impl Saved {
    /// Whether the Module now has the very settings that it was planned with.
    pub fn has_come_true(&self, origin: &Origin, values: &Values) -> bool {
        self.origin.as_ref() == Some(origin) && self.plan.as_ref().is_none_or(|plan| plan.values == *values)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedPlan {
    pub file: BlobId,
    pub has_changes: bool,
    pub snapshot: Snapshot,
    pub values: Values,
    /// The engine accepts a plan only beside the very same lock file.
    pub written: WrittenFiles,
    pub engine: String,
    /// The lineage of the empty state that a first plan starts from.
    pub seed_lineage: String,
    /// A hash of what the user's backend held.
    pub backend_state: Option<BlobId>,
    /// The outputs that the module declares.
    pub outputs: Vec<String>,
    pub protected: Vec<String>,
    /// Whether its apply writes the state with today's key, even if it changes nothing in it.
    #[serde(default)]
    pub encrypts: bool,
    /// Its moves, imports and forgets.
    #[serde(default)]
    pub edits: Vec<Edit>,
    /// Set for a rollback that edits the state first. The engine's file is then of a copy of the state, so the
    /// rollback is planned again, and may do only what is listed here.
    #[serde(default)]
    pub outline: Option<Vec<(String, String)>>,
}

impl SavedPlan {
    pub fn run_spec(&self, mode: RunMode) -> RunSpec<'_> {
        RunSpec {
            snapshot: &self.snapshot,
            values: self.values.clone(),
            files: RestoredFiles::Exactly(&self.written),
            mode,
        }
    }
}

impl Module<'_> {
    pub(super) fn saved(&self) -> Result<Saved> {
        let saved = self.request.options.saved.as_ref().map(Saved::deserialize).transpose();
        saved.context(|| "cannot read the saved plan").map(Option::unwrap_or_default)
    }

    /// Whether the saved plan only gives the source and the values, since its apply has been cut short.
    pub(super) fn plans_again(&self) -> bool {
        self.request.options.shown.is_some()
    }

    /// Refuses a plan that was made from something that has changed since, or that it may not carry out.
    pub(super) fn verify(&mut self, saved: &Saved) -> Result<()> {
        if let Some((origin, planned)) = &saved.fetched {
            let now = self.staged_source(origin.clone())?;
            if !now.seems_the_same(planned) {
                let commit =
                    now.commit.map(|commit| format!(", and is at commit {commit}")).unwrap_or_default();
                return Err(stale(format!("its source has changed{commit}")));
            }
        }
        let Some(plan) = &saved.plan else { return Ok(()) };
        self.conceal(&plan.values.to_value());
        let Engine { version, .. } = self.engine()?;
        if version.to_string() != plan.engine {
            return Err(stale(format!("its engine has changed from {} to {version}", plan.engine)));
        }
        if !self.request.options.allow_protected {
            refusal(&plan.protected)?;
        }
        let Some(planned) = plan.backend_state.as_ref().filter(|_| !self.plans_again()) else {
            return Ok(());
        };
        let mut compare = |run: &mut Run| match run.backend_state()?.as_ref() == Some(planned) {
            true => Ok(()),
            false => Err(stale(format!("its state in {} has changed", run.place))),
        };
        self.session(plan.run_spec(RunMode::Preview), &mut compare).result
    }

    pub(super) fn apply_saved(&mut self, plan: &SavedPlan, mode: RunMode) -> Result<()> {
        self.conceal(&plan.values.to_value());
        self.recorder.seed_lineage.clone_from(&plan.seed_lineage);
        let file = self.host.read_blob(&plan.file)?;
        self.session(plan.run_spec(mode), &mut |run| run.apply_saved(&file, &plan.edits)).result
    }
}

/// The engine would apply the planned values whatever they are now.
pub fn check_values(planned: &Values, now: &Values) -> Result<()> {
    if planned.access.role != now.access.role {
        return Err(stale("`assume_role` has changed".to_owned()));
    }
    let pairs = [
        (&planned.variables, &now.variables),
        (&planned.environment, &now.environment),
        (&planned.backend_options, &now.backend_options),
        (&planned.providers, &now.providers),
        (&planned.state_links, &now.state_links),
    ];
    let changed: indexmap::IndexSet<&str> = pairs
        .into_iter()
        .flat_map(|(old, new)| old.names().chain(new.names()).filter(|name| old.get(name) != new.get(name)))
        .collect();
    if changed.is_empty() {
        Ok(())
    } else {
        Err(stale(format!("the value of {} has changed", listing(changed))))
    }
}

pub(super) fn stale(message: String) -> Error {
    Error::new(message).kind(ErrorKind::Stale)
}

impl Run<'_, '_> {
    /// None where kedge holds the state itself.
    pub(super) fn backend_state(&mut self) -> Result<Option<BlobId>> {
        if matches!(self.place, StatePlace::Database(_)) {
            return Ok(None);
        }
        let state = self.read_backend()?.map(|state| from_deep_json(&state.content)).transpose();
        let state: serde_json::Value = state.context(|| "cannot read the state")?.unwrap_or_default();
        // An empty state gets a new lineage whenever it is read.
        let parts = ["resources", "outputs"].map(|part| Some(&state[part]).filter(|part| !is_empty(part)));
        Ok(Some(BlobId::of(&serde_json::to_vec(&parts).context(|| "cannot compare states")?)))
    }
}

fn is_empty(part: &serde_json::Value) -> bool {
    part.as_array().is_none_or(Vec::is_empty) && part.as_object().is_none_or(serde_json::Map::is_empty)
}
