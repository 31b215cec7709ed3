//! The versions of a Module's state.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Table, rows};
use crate::api::Row;
use crate::api::history::{StateChange, StateVersion};
use crate::client::{Call, Caller};
use crate::manager::{Start, Started, StateOf};
use crate::model::Role::{Operator, Viewer};
use crate::model::{Bytes, Result};

pub const ALL: Table = &[&LIST, &PULL, &DIFF, &SHOW];

/// The commands that change a state. Each is an execution.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum StateCommand {
    Push { of: StateOf, content: Bytes, force: bool },
    Restore { of: StateOf, version: u32, force: bool },
    Unlock { of: StateOf, lock_id: String },
    Remove { of: StateOf, addresses: Vec<String> },
    Move { from: (StateOf, String), to: (StateOf, String) },
}

pub const LIST: Call<StateOf, Vec<Row>> = Call::reads("state.list", Viewer, |caller, of| {
    Ok(rows(caller.states().history(&of)?.into_iter().map(StateVersion::from)))
});

pub const PULL: Call<(StateOf, Option<u32>), Bytes> =
    Call::reads("state.pull", Operator, |caller, (of, version)| {
        caller.states().pull(&of, version).map(Bytes)
    });

pub const DIFF: Call<(StateOf, u32, u32), Vec<StateChange>> =
    Call::reads("state.diff", Operator, |caller, (of, from, to)| {
        let changes = caller.states().diff(&of, from, to)?;
        Ok(changes.into_iter().map(|change| StateChange::new(change, caller.reveal)).collect())
    });

/// Takes an address, and gives the attributes of each object there.
pub const SHOW: Call<(StateOf, String), Json> =
    Call::reads("state.show", Operator, |caller, (of, address)| {
        Ok(caller.states().show(&of, &address)?.to_json(caller.reveal))
    });

impl StateCommand {
    pub(super) fn start(self, caller: &Caller, start: &Start) -> Result<Started> {
        let states = caller.states();
        match self {
            Self::Push { of, content, force } => states.push(&of, &content.0, force),
            Self::Restore { of, version, force } => states.restore(&of, version, force),
            Self::Unlock { of, lock_id } => states.unlock(&of, &lock_id),
            Self::Remove { of, addresses } => states.remove(&of, &addresses, start),
            Self::Move { from, to } => states.move_resources((&from.0, &from.1), (&to.0, &to.1), start),
        }
    }
}
