//! How far a command got, and so how far its state can be trusted.

use indexmap::IndexMap;

use super::Journal;
use super::diagnostics::failed_in_order;
use super::workdir::read_file;
use crate::model::Result;
use crate::plugin::terraform::state::{Create, Progress};
use crate::process::Files;

/// What has become of the last state that the engine wrote.
#[derive(Clone, Copy)]
pub enum LastState {
    Stored,
    /// kedge could not read it from the user's backend.
    InBackend,
    Lost,
}

pub struct RunResult {
    pub succeeded: bool,
    /// Whether the engine lived to write all that it knew.
    ended_in_order: bool,
}

impl RunResult {
    /// `exit_code` is unknown for an engine that was killed, or that outlived its kedge.
    pub fn of(journal: &Journal, files: &Files, exit_code: Option<i32>) -> Result<Self> {
        let finished = exit_code.map_or(journal.completed, |code| code == 0);
        if journal.is_json {
            // Diagnostics are the last thing that it prints.
            let said_why = !journal.errors.is_empty() && exit_code.is_none_or(|code| code == 1);
            return Ok(Self {
                succeeded: finished,
                ended_in_order: finished || (said_why && !journal.is_damaged),
            });
        }
        let stderr = String::from_utf8_lossy(&read_file(&files.stderr())?.unwrap_or_default()).into_owned();
        // An old engine that is interrupted reports what it has done so far as a success.
        let interrupted = files.was_interrupted()?;
        Ok(Self {
            succeeded: finished && !interrupted,
            ended_in_order: !interrupted && (finished || failed_in_order(&stderr)),
        })
    }

    /// The creates to look for in the state.
    pub fn doubtful_creates(&self, journal: &Journal, last_state: LastState) -> IndexMap<String, Create> {
        let mut creates = journal.creates.clone();
        let is_saved = match last_state {
            LastState::Stored => self.succeeded || self.ended_in_order,
            LastState::InBackend => self.succeeded,
            LastState::Lost => false,
        };
        if is_saved {
            creates.retain(|_, create| {
                !self.succeeded && journal.is_json && create.progress == Progress::Started
            });
        } else if journal.is_damaged {
            // Lines are missing, as on a full disk, so any planned create may have begun.
            let planned = journal
                .unfinished
                .iter()
                .filter(|(_, (_, actions))| actions.iter().any(|action| action == "create"));
            for (address, _) in planned {
                creates.entry(address.clone()).or_insert(Create { progress: Progress::Started, id: None });
            }
        }
        creates
    }
}
