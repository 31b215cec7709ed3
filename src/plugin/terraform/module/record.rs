//! What kedge remembers of a Module between operations. It is stored encrypted, as JSON: a field may
//! be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};

use super::settings::{Origin, Overrides, Values};
use super::snapshot::Snapshot;
use crate::plugin::terraform::engine::EngineSpec;
use crate::plugin::terraform::run::WrittenFiles;
use crate::plugin::terraform::state::StatePlace;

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
    /// The execution in which it succeeded.
    pub finished_in: Option<String>,
}
