//! Makes a given state the current one: how users bring state in, and how they go back to an old version.

use serde_json::Value as Json;

use super::Module;
use crate::model::{BlobId, Checkpoint, Context, Error, Level, Result, from_deep_json, listing};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::state::{
    Identity, Inventory, StateFile, StatePlace, StateRecorder, Untracked, are_alike,
};

impl Module<'_> {
    /// The inputs are `state`, a blob, and `restore`, which says that it is meant to be older.
    pub fn push_state(&mut self) -> Result<()> {
        let result = self.replace_state().and_then(|before| self.note_replaced(before));
        let published = self.publish().map(drop);
        result.and(published)
    }

    /// Returns the state from before.
    fn replace_state(&mut self) -> Result<Option<Vec<u8>>> {
        let inputs = Fields::of(&self.request.inputs);
        let given = self.host.read_blob(&BlobId(inputs.text("state")?.unwrap_or_default()))?;
        let (restore, force) = (inputs.flag("restore")?, self.request.force);
        let mut before = self.recorder.content().map(<[u8]>::to_vec);
        match self.record.applied.clone().filter(|_| !matches!(self.record.place, StatePlace::Database(_))) {
            Some(applied) => self.as_applied(&applied, |run| {
                run.pull()?;
                before = run.recorder.content().map(<[u8]>::to_vec);
                run.push(&as_successor(given.clone(), run.recorder, restore, force)?, true)
            })?,
            None => drop(self.recorder.copy(as_successor(given, &self.recorder, restore, force)?)?),
        }
        Ok(before)
    }

    fn note_replaced(&mut self, earlier: Option<Vec<u8>>) -> Result<()> {
        let (before, now) = (Inventory::of(earlier.as_deref())?, self.recorder.inventory()?);
        if !before.addresses().eq(now.addresses()) {
            self.log_edits_of_push(earlier, &now, Fields::of(&self.request.inputs).flag("restore")?)?;
        }
        let forgotten: Vec<&str> = before.addresses().filter(|address| !now.has(address)).collect();
        if !forgotten.is_empty() {
            self.host.log(
                Level::Warning,
                &format!("no longer in the state, and not destroyed: {}", listing(forgotten)),
            );
        }
        self.record.untracked.retain(|untracked| {
            !now.now_tracks(untracked) && untracked.address != Untracked::anything().address
        });
        (self.record.failed_applies, self.record.encrypted) = (None, None);
        self.save()?;
        self.host.checkpoint(Checkpoint::Applied)
    }
}

/// `given`, with a serial above the current one, so that no engine takes it for stale.
fn as_successor(given: Vec<u8>, recorder: &StateRecorder, restore: bool, force: bool) -> Result<Vec<u8>> {
    let Some(Identity { lineage, serial }) = recorder.identity().cloned() else { return Ok(given) };
    let StateFile { content: given, identity, .. } = StateFile::read_whole(given)?;
    let Identity { lineage: given_lineage, serial: given_serial } = identity;
    let is_current = given_serial == serial
        && recorder.content().is_some_and(|current| are_alike([current, &given], Json::take));
    let objection = if given_lineage != lineage {
        // A state with nothing in it, as after a failed install, has nothing to lose.
        (recorder.resources() > 0).then(|| format!("its lineage is {given_lineage}, and the current state's is {lineage}: it describes something else"))
    } else if restore || is_current || given_serial > serial {
        None
    } else {
        Some(format!(
            "its serial is {given_serial}, and the current state's is already {serial}: it is not newer"
        ))
    };
    if let Some(objection) = objection.filter(|_| !force) {
        return Err(Error::new(format!("this state is refused, because {objection}"))
            .help("if it is the right one all the same, add `--force`"));
    }
    if given_serial > serial || is_current {
        return Ok(given);
    }
    let mut state: Json = from_deep_json(&given).context(|| "cannot read the state")?;
    drop(given);
    state["serial"] = serial.saturating_add(1).into();
    Ok(format!("{state:#}\n").into_bytes())
}
