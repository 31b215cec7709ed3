//! Keeps a Module's log of moves, imports and forgets, which a rollback undoes.

use std::collections::HashSet;

use super::Module;
use super::state_copy::{BackendSync, StateStorage};
use crate::model::Result;
use crate::plugin::terraform::run::{Journal, Manifest};
use crate::plugin::terraform::state::{Edit, Inventory, Objects, Progress, StatePlace};

impl Module<'_> {
    /// Once the run's state is stored. The engine saves all of a plan's edits with its first write.
    pub(super) fn log_edits_of_run(&mut self, manifest: &Manifest, journal: &Journal) -> Result<()> {
        let mut edits = self.workdir.edits()?;
        let noted = edits.clone();
        edits.extend(journal.edits.iter().filter(|edit| !noted.contains(edit)).cloned());
        edits.extend(self.edits_by_hand(manifest, journal, &edits)?);
        if !edits.is_empty()
            && (self.record.copy.sync == BackendSync::CopyStale
                || self.recorder.blob() != manifest.started_from)
        {
            let forgets = edits.iter().any(|edit| matches!(edit, Edit::Forget { .. }));
            let before = if forgets { self.state_before(manifest)? } else { None };
            self.log_edits(edits, before.as_deref())?;
        }
        let finished = journal.creates.iter().filter(|(_, create)| create.progress == Progress::Finished);
        self.record.edits.note_created(finished.map(|(address, _)| address));
        Ok(())
    }

    /// What a backend holds now, though it did not before and the run has not put it there, was moved or imported by hand.
    fn edits_by_hand(&mut self, manifest: &Manifest, journal: &Journal, known: &[Edit]) -> Result<Vec<Edit>> {
        let is_first = self.record.attempt.as_ref().is_some_and(|attempt| attempt.before.is_none());
        let is_comparable = is_first || self.record.copy.storage == StateStorage::Stored;
        if matches!(manifest.place, StatePlace::Database(_))
            || !is_comparable
            || self.recorder.blob() == manifest.started_from
        {
            return Ok(Vec::new());
        }
        let before = self.state_before(manifest)?;
        let (then, now) = (Inventory::of(before.as_deref())?, self.recorder.inventory()?);
        let edited: HashSet<String> = known.iter().filter_map(Edit::arrives_at).collect();
        let is_new = |address: &&str| {
            !then.has(address) && !journal.creates.contains_key(*address) && !edited.contains(*address)
        };
        let new: Vec<&str> = now.addresses().filter(is_new).collect();
        if new.is_empty() {
            return Ok(Vec::new());
        }
        self.record.has_adopted_state |= is_first;
        let Some(before) = before else {
            return Ok(new.into_iter().map(|address| Edit::Import { address: address.to_owned() }).collect());
        };
        let new: HashSet<&str> = new.into_iter().collect();
        let mut edits = Objects::of(&self.recorder.starting_state())?.edits_since(&Objects::of(&before)?);
        edits.retain(|edit| edit.arrives_at().is_some_and(|address| new.contains(address.as_str())));
        Ok(edits)
    }

    /// `now` is of the pushed state. With `restores`, that is one from the Module's own history.
    pub(super) fn log_edits_of_push(
        &mut self,
        before: Option<Vec<u8>>,
        now: &Inventory,
        restores: bool,
    ) -> Result<()> {
        let edits: Vec<Edit> = match &before {
            Some(before) => Objects::of(&self.recorder.starting_state())?.edits_since(&Objects::of(before)?),
            None => now.addresses().map(|address| Edit::Import { address: address.to_owned() }).collect(),
        };
        let restored = |edit| match edit {
            Edit::Import { address } if restores => Edit::Restore { address },
            other => other,
        };
        let edits = edits.into_iter().map(restored).collect();
        self.log_edits(edits, before.as_deref().filter(|_| !self.recorder.skips_storage))
    }

    /// The state from `before` is kept for as long as the log, since the history may be pruned.
    fn log_edits(&mut self, mut edits: Vec<Edit>, before: Option<&[u8]>) -> Result<()> {
        // What is untracked is kedge's own making, though it comes back by an import.
        let is_own =
            |imported: &String| self.record.untracked.iter().any(|untracked| untracked.address == *imported);
        edits.retain(|edit| !matches!(edit, Edit::Import { address } if is_own(address)));
        let mut kept = None;
        for edit in &mut edits {
            if let (Edit::Forget { state, .. }, Some(before)) = (edit, before) {
                if kept.is_none() {
                    kept = Some(self.host.write_blob(before)?);
                }
                state.clone_from(&kept);
            }
        }
        self.record.edits.extend(edits);
        Ok(())
    }
}
