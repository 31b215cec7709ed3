//! Which attempt an instance's folder belongs to.
//!
//! An operation stores what an interrupted one has left there. Under another ticket, that would get past the fence.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::Worker;
use super::slots::Slot;
use crate::model::{Context, Error, Purpose, Request, Result, locked};
use crate::plugin;

const PAUSE: Duration = Duration::from_millis(200);

/// Marks an instance's folder as belonging to one attempt.
pub struct WorkdirLease<'a> {
    note: PathBuf,
    _turn: Slot<'a>,
}

impl<'a> WorkdirLease<'a> {
    pub fn take(worker: &'a Worker, request: &Request, ticket: &str) -> Result<Self> {
        let note =
            worker.machine.instance_folder(request.deployment, &request.instance_id).with_extension("ticket");
        let turn = loop {
            let turn = worker.slots.wait_for(request);
            let other = fs::read_to_string(&note).ok().filter(|other| other != ticket);
            match other.zip(plugin::unstored_run(&worker.machine, request.deployment, &request.instance_id)) {
                None => break turn,
                Some((other, _)) if locked(&worker.operations).contains_key(&other) => drop(turn),
                Some((_, folder)) => {
                    let (host, folder) = (&worker.state.host, folder.display());
                    return Err(Error::new(format!(
                        "the worker at {host} has files of an interrupted attempt that it could not deliver, in {folder}"
                    ))
                    .help("copy the state from there, for `kedge state push` if you want it, and delete that folder"));
                }
            }
            std::thread::sleep(PAUSE);
        };
        if request.purpose == Purpose::Run {
            let noted =
                note.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&note, ticket));
            noted.context(|| format!("cannot write {}", note.display()))?;
        }
        Ok(Self { note, _turn: turn })
    }

    /// Ends the lease, once the server has all that the attempt has left.
    pub fn end(self) {
        fs::remove_file(self.note).ok();
    }
}
