//! Finds the imports and forgets from before kedge kept a log of them, so that a rollback can undo those too.
//!
//! They are told by the blocks of the sources that were applied, and by the versions of the state.

use std::collections::HashSet;
use std::io::Cursor;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::amendment::Pin;
use super::{Module, Snapshot};
use crate::model::{BlobId, Context, Globs, Result, without_keys};
use crate::plugin::terraform::config::Declarations;
use crate::plugin::terraform::state::{Edit, Inventory, Mark};
use crate::source::archive;

/// This tells a rollback what happened to an instance after its target revision, but before kedge logged state edits.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UnloggedHistory {
    /// What the later revisions have kept of it.
    pub pins: Vec<Json>,
    /// The state before and after each run that brought resources in.
    pub imports: Vec<(Option<BlobId>, BlobId)>,
}

impl UnloggedHistory {
    pub fn is_empty(&self) -> bool {
        self.pins.is_empty() && self.imports.is_empty()
    }
}

impl Module<'_> {
    /// The imports among `added`, and the forgets among `gone`. `earlier` is a state that holds those which are gone.
    pub(super) fn unlogged_edits(
        &self,
        added: &[&str],
        gone: &[&str],
        earlier: Option<&BlobId>,
    ) -> Result<Vec<Edit>> {
        if added.is_empty() && gone.is_empty() {
            return Ok(Vec::new());
        }
        let (mut imports, mut forgets) = (Globs::default(), Globs::default());
        for snapshot in self.applied_sources()? {
            let folder = self.machine.fetcher.temp_dir()?;
            archive::unpack(Cursor::new(self.host.read_blob(&snapshot.archive)?), folder.path())?;
            let module = folder.path().join(&snapshot.module);
            // Many a rollback is for a source that cannot be parsed, and such a source has applied nothing.
            if let Ok(declared) = Declarations::in_folder(&module, self.engine()?.version.flavor) {
                imports.0.extend(declared.imports.iter().map(|to| without_keys(to)));
                forgets.0.extend(declared.forgets);
            }
        }
        let brought_in = self.addresses_brought_in()?;
        let logged: HashSet<String> =
            self.record.edits.since(Mark::default()).iter().filter_map(Edit::arrives_at).collect();
        let imported = added.iter().filter(|address| {
            (imports.covers(address, None) || brought_in.contains(**address)) && !logged.contains(**address)
        });
        let forgotten = gone.iter().filter(|address| forgets.covers(address, None));
        let forgotten =
            forgotten.map(|address| Edit::Forget { address: (*address).to_owned(), state: earlier.cloned() });
        Ok(forgotten.chain(imported.map(|address| Edit::Import { address: (*address).to_owned() })).collect())
    }

    /// Each source once.
    fn applied_sources(&self) -> Result<Vec<Snapshot>> {
        let pins = self.record.unlogged.pins.iter().map(|pin| Pin::deserialize(pin).map(|pin| pin.snapshot));
        let mut sources: Vec<Snapshot> =
            pins.collect::<Result<_, _>>().context(|| "cannot read a revision")?;
        sources.extend(self.record.applied.iter().map(|applied| applied.snapshot.clone()));
        let mut seen = HashSet::new();
        sources.retain(|source| seen.insert(source.fingerprint()));
        Ok(sources)
    }

    fn addresses_brought_in(&self) -> Result<HashSet<String>> {
        let inventory = |blob: Option<&BlobId>| {
            Inventory::of(blob.map(|blob| self.plain_state(blob)).transpose()?.flatten().as_deref())
        };
        let mut addresses = HashSet::new();
        for (before, after) in &self.record.unlogged.imports {
            let (before, after) = (inventory(before.as_ref())?, inventory(Some(after))?);
            addresses.extend(after.addresses().filter(|address| !before.has(address)).map(str::to_owned));
        }
        Ok(addresses)
    }
}
