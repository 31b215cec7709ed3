//! Keeps a Module's log of moves, imports and forgets, which a rollback undoes.

use super::Module;
use crate::model::Result;
use crate::plugin::terraform::run::{Journal, Manifest};
use crate::plugin::terraform::state::{Edit, Inventory, Objects};

impl Module<'_> {
    /// Once the run's state is stored. The engine saves all of a plan's edits with its first write.
    pub(super) fn log_edits_of_run(&mut self, manifest: &Manifest, journal: &Journal) -> Result<()> {
        let mut edits = self.workdir.edits()?;
        let noted = edits.clone();
        edits.extend(journal.edits.iter().filter(|edit| !noted.contains(edit)).cloned());
        if !edits.is_empty() && (self.record.copy_is_stale || self.keeper.blob() != manifest.started_from) {
            let forgets = edits.iter().any(|edit| matches!(edit, Edit::Forget { .. }));
            let before = if forgets { self.state_before(manifest)? } else { None };
            self.log_edits(edits, before.as_deref())?;
        }
        self.record.edits.note_created(journal.creates.keys());
        Ok(())
    }

    /// `now` is of the pushed state.
    pub(super) fn log_edits_of_push(&mut self, before: Option<Vec<u8>>, now: &Inventory) -> Result<()> {
        let edits = match &before {
            Some(before) => Objects::of(&self.keeper.starting_state())?.edits_since(&Objects::of(before)?),
            None => now.addresses().map(|address| Edit::Import { address: address.to_owned() }).collect(),
        };
        self.log_edits(edits, before.as_deref().filter(|_| !self.keeper.forgets))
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
