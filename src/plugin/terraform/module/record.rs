//! What kedge remembers of a Module between operations. It is stored encrypted, as JSON: a field may
//! be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};

use super::amendment::Pin;
use super::origin::Origin;
use super::overrides::Overrides;
use super::settings::Values;
use super::snapshot::Snapshot;
use super::state_copy::StateCopy;
use super::unlogged::UnloggedHistory;
use crate::model::{BlobId, Context, Globs, Result, SensitiveAttributes, TaskId, Value};
use crate::plugin::terraform::engine::{EngineSpec, Program};
use crate::plugin::terraform::run::{Initialised, WrittenFiles};
use crate::plugin::terraform::state::{EditLog, StatePlace, Untracked};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub engine: Option<EngineSpec>,
    pub engine_choice: Option<EngineChoice>,
    /// The settings that successful reloads have laid over the node's properties.
    pub overrides: Overrides,
    pub staged: Option<Staged>,
    pub applied: Option<Applied>,
    pub place: StatePlace,
    pub written: Option<WrittenFiles>,
    pub initialised: Option<Initialised>,
    pub attempt: Option<Attempt>,
    /// What a reload with no `source` fetches, as it may be shown.
    pub last_location: Option<Value>,
    /// The reload whose `destroy_previous` has been carried out.
    pub emptied_by: Option<TaskId>,
    pub untracked: Vec<Untracked>,
    #[serde(flatten)]
    pub copy: StateCopy,
    /// The secrets that earlier applies used. A state can go on holding a secret after it has been changed.
    pub former_secrets: Vec<Value>,
    /// What the providers' schemas call sensitive. It is read only for an engine that does not mark that itself.
    pub sensitive_attributes: SensitiveAttributes,
    /// The `protect` patterns of the last apply that succeeded.
    pub protected: Globs,
    /// The last values of outputs that an old engine has dropped in a refresh.
    pub lost_outputs: serde_json::Map<String, serde_json::Value>,
    #[serde(rename = "unreached")]
    pub failed_applies: Option<FailedApplies>,
    /// The source that a rollback is taking it back to.
    pub pin: Option<Pin>,
    pub encrypted: Option<EncryptedFile>,
    pub edits: EditLog,
    /// The state edits from before `edits` was kept, which a rollback has to undo too.
    #[serde(skip_serializing_if = "UnloggedHistory::is_empty")]
    pub unlogged: UnloggedHistory,
    /// Whether its backend held resources before its first apply.
    pub has_adopted_state: bool,
    /// The lineage of a state that has resources but is not stored. It shows whether another place holds that state.
    pub unstored_lineage: Option<String>,
    /// Whether it describes what only may come, and must not be stored.
    #[serde(skip)]
    pub is_draft: bool,
}

/// The file that OpenTofu last wrote for a state that kedge holds. The next run starts from it, so that a
/// wrong key is refused as it would be by hand.
#[derive(Serialize, Deserialize)]
pub struct EncryptedFile {
    pub file: BlobId,
    /// The stored state that it was decrypted to.
    pub state: BlobId,
}

/// The engine that `update_terraform_binary` chose. It holds until the blueprint names another engine.
#[derive(Serialize, Deserialize)]
pub struct EngineChoice {
    pub program: Program,
    pub instead_of: Program,
}

/// An apply that is under way: what becomes true if it succeeds, and what to go back to if it does nothing.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub task: TaskId,
    pub before: Option<Applied>,
    pub overrides: Overrides,
    pub location: Value,
    #[serde(default)]
    pub origin: Option<Origin>,
    #[serde(default)]
    pub is_partial: bool,
    #[serde(default)]
    pub only_imports: bool,
    /// The outputs that the module declares, if a plan has told.
    #[serde(default)]
    pub outputs: Option<Vec<String>>,
}

/// An apply that fails also stores what it has read of the resources that it never got to. Their drift is
/// still measured from the state before it.
#[derive(Serialize, Deserialize)]
pub struct FailedApplies {
    pub baseline: BlobId,
    /// The addresses that failed applies have worked on since.
    pub reached: Vec<String>,
}

/// A source that was fetched ahead of its apply.
#[derive(Serialize, Deserialize)]
pub struct Staged {
    pub execution_id: String,
    pub origin: Origin,
    pub snapshot: Snapshot,
}

/// The last apply that may have changed something, even if it failed. A destroy undoes this one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Applied {
    pub snapshot: Snapshot,
    pub values: Values,
    /// The outputs that the module declares.
    pub outputs: Vec<String>,
    /// The task that applied it, once the apply has succeeded.
    pub finished_by: Option<TaskId>,
    #[serde(default)]
    pub origin: Option<Origin>,
    /// Whether it was narrowed to some resources.
    #[serde(default)]
    pub is_partial: bool,
}

impl Record {
    pub fn read(stored: Option<&serde_json::Value>) -> Result<Self> {
        let record = stored.map(Self::deserialize).transpose();
        record.context(|| "cannot read what is stored about the module").map(Option::unwrap_or_default)
    }

    /// Returns the encrypted file of the stored `state`. A rollback gets none, since its revision may have another key.
    pub fn encrypted_file(&self, state: impl FnOnce() -> Option<BlobId>) -> Option<BlobId> {
        let encrypted = self.encrypted.as_ref().filter(|_| self.pin.is_none())?;
        (state().as_ref() == Some(&encrypted.state)).then(|| encrypted.file.clone())
    }

    pub fn keep_former_secrets(&mut self, attempt: &Attempt) {
        for secret in attempt.before.iter().flat_map(|before| before.values.to_value().secret_parts()) {
            if !self.former_secrets.contains(&secret) {
                self.former_secrets.push(secret);
            }
        }
    }

    /// Makes true what `attempt` set out to. `outputs` are those that the engine has named.
    pub fn finish(&mut self, attempt: Attempt, outputs: Vec<String>) {
        if let Some(applied) = &mut self.applied {
            // An output that the targets did not reach has no value yet, which is not the value null.
            let earlier = attempt.before.map(|before| before.outputs).unwrap_or_default();
            applied.outputs = if attempt.is_partial { earlier } else { attempt.outputs.unwrap_or(outputs) };
            self.protected = applied.values.protect.clone();
            applied.finished_by = Some(attempt.task);
        }
        (self.failed_applies, self.lost_outputs, self.unlogged) = Default::default();
        (self.overrides, self.last_location, self.pin) = (attempt.overrides, Some(attempt.location), None);
    }

    /// What may still exist is not forgotten. Nor is a migration: the old backend's copy is out of date.
    pub fn after_destroy(self) -> Self {
        Self {
            engine: self.engine,
            engine_choice: self.engine_choice,
            overrides: Overrides { placement: self.overrides.placement, ..Overrides::default() },
            untracked: self.untracked,
            sensitive_attributes: self.sensitive_attributes,
            pin: self.pin,
            edits: self.edits,
            ..Self::default()
        }
    }
}

impl Applied {
    pub fn begun(snapshot: &Snapshot, values: &Values, attempt: &Attempt) -> Self {
        Self {
            snapshot: snapshot.clone(),
            values: values.clone(),
            outputs: Vec::new(),
            finished_by: None,
            origin: attempt.origin.clone(),
            is_partial: attempt.is_partial,
        }
    }
}
