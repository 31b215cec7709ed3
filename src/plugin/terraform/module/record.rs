//! What kedge remembers of a Module between operations. It is stored encrypted, as JSON: a field may
//! be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};

use super::overrides::Overrides;
use super::settings::{Origin, Values};
use super::snapshot::Snapshot;
use crate::model::{TaskId, Value};
use crate::plugin::terraform::engine::EngineSpec;
use crate::plugin::terraform::run::{Initialised, WrittenFiles};
use crate::plugin::terraform::state::{StatePlace, Untracked};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub engine: Option<EngineSpec>,
    /// From reloads that succeeded.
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
    /// The user's backend failed to take the latest state, which only kedge has.
    pub backend_is_behind: bool,
    /// The user's backend may have a later state than kedge's copy.
    pub copy_is_stale: bool,
    /// Of earlier applies. A state can go on holding a secret after it has been changed.
    pub former_secrets: Vec<Value>,
}

/// An apply that is under way: what becomes true if it succeeds, and what to go back to if it does nothing.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub task: TaskId,
    pub before: Option<Applied>,
    pub overrides: Overrides,
    pub location: Value,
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
    /// Set once it has succeeded.
    pub finished_by: Option<TaskId>,
}

impl Record {
    /// What may still exist is not forgotten.
    pub fn after_destroy(self) -> Self {
        Self { engine: self.engine, untracked: self.untracked, ..Self::default() }
    }
}

impl Applied {
    pub fn begun(snapshot: &Snapshot, values: &Values) -> Self {
        Self { snapshot: snapshot.clone(), values: values.clone(), outputs: Vec::new(), finished_by: None }
    }
}
