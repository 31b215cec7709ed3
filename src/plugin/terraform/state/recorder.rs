//! Copies each good version of a state into the store. A bad one never replaces a good one.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::IgnoredAny;

use super::file::{Form, Identity, StateFile};
use super::inventory::Inventory;
use crate::model::{BlobId, Checkpoint, Context, Host, Request, Result, StateVersion, from_deep_json};

const LARGE: usize = 4 << 20;

/// This holds a Module's latest state during an operation, and stores each new version of it.
pub struct StateRecorder<'a> {
    host: Option<&'a dyn Host>,
    /// The latest state that kedge can read.
    stored: Option<StateFile>,
    /// A later one that OpenTofu has encrypted. It is stored as it is until the engine has decrypted it.
    encrypted: Option<StateFile>,
    /// The hash of the encrypted file that a run starts from. That file holds nothing new.
    pub encrypted_seed: Option<BlobId>,
    /// The lineage of the empty state that stands in while none is stored.
    pub seed_lineage: String,
    /// Whether it keeps a state only for as long as it lives, and stores just the number of resources.
    pub skips_storage: bool,
    is_unstored: bool,
    /// Whether the next version would take the place of the stored one in the history.
    is_interim: bool,
    /// The number of resources after the last operation.
    counted: usize,
}

impl<'a> StateRecorder<'a> {
    pub fn open(request: &Request, host: &'a dyn Host, skips_storage: bool) -> Result<Self> {
        let content =
            request.state.as_ref().filter(|_| !skips_storage).map(|blob| host.read_blob(blob)).transpose()?;
        Ok(Self { host: Some(host), skips_storage, counted: request.resources, ..Self::discarding(content)? })
    }

    /// Returns a recorder for a trial run, which starts from `content` and stores nothing.
    pub fn discarding(content: Option<Vec<u8>>) -> Result<Self> {
        let mut stored = content.map(StateFile::read_whole).transpose()?;
        Ok(Self {
            host: None,
            encrypted: stored.take_if(|file| file.form == Form::Encrypted),
            stored,
            encrypted_seed: None,
            seed_lineage: new_lineage(),
            skips_storage: false,
            is_unstored: false,
            is_interim: false,
            counted: 0,
        })
    }

    /// What it has only in memory is stored by the next `copy`, even if that has the same content.
    pub fn set_skips_storage(&mut self, skips_storage: bool) {
        self.is_unstored |= self.skips_storage && !skips_storage;
        self.skips_storage = skips_storage;
    }

    pub fn content(&self) -> Option<&[u8]> {
        self.stored.as_ref().map(|state| state.content.as_slice())
    }

    /// The latest state, if it has yet to be decrypted. `content` is then out of date.
    pub fn encrypted(&self) -> Option<&[u8]> {
        self.encrypted.as_ref().map(|state| state.content.as_slice())
    }

    pub fn inventory(&self) -> Result<Inventory> {
        Inventory::of(self.content())
    }

    pub fn resources(&self) -> usize {
        self.stored.as_ref().map_or(self.counted, |state| self.resources_in(state))
    }

    /// An encrypted state never counts as empty.
    fn resources_in(&self, state: &StateFile) -> usize {
        match state.form {
            Form::Plain { resources } => resources,
            Form::Encrypted => self.resources().max(1),
        }
    }

    /// What a run starts from. Never nothing: begun without a state, OpenTofu leaves finished
    /// resources out of the versions that it writes on the way.
    pub fn starting_state(&self) -> Cow<'_, [u8]> {
        self.encrypted().or(self.content()).map(Cow::Borrowed).unwrap_or_else(|| {
            let seed = serde_json::json!({
                "version": 4, "terraform_version": "0.13.0", "serial": 1,
                "lineage": self.seed_lineage, "outputs": {}, "resources": [],
            });
            seed.to_string().into_bytes().into()
        })
    }

    pub fn blob(&self) -> Option<BlobId> {
        self.content().map(BlobId::of)
    }

    pub fn identity(&self) -> Option<&Identity> {
        self.encrypted.as_ref().or(self.stored.as_ref()).map(|state| &state.identity)
    }

    /// Stores a state that the engine could not save. The engine wrote it last, whatever its serial says.
    pub fn rescue(&mut self, mut state: StateFile) -> Result<()> {
        // An engine that never reached its backend has given the state no lineage.
        if state.identity.lineage.is_empty() {
            let (lineage, serial) = self.identity().map_or_else(
                || (new_lineage(), 1),
                |Identity { lineage, serial }| (lineage.clone(), serial.saturating_add(1)),
            );
            let mut json: serde_json::Value =
                from_deep_json(&state.content).context(|| "cannot read the state")?;
            (json["lineage"], json["serial"]) = (lineage.as_str().into(), serial.into());
            (state.content, state.identity) =
                (format!("{json:#}\n").into_bytes(), Identity { lineage, serial });
        }
        // Nothing else has it, so it is stored whatever the settings say.
        self.set_skips_storage(false);
        self.store(state, false)
    }

    /// Whether `content` is nothing, or is what a kill leaves of the stored state's successor.
    pub fn can_stand_in_for(&self, content: &[u8]) -> bool {
        let is_cut_short =
            || serde_json::from_slice::<IgnoredAny>(content).is_err_and(|error| error.is_eof());
        content.is_empty() || (self.identity().is_some() && is_cut_short())
    }

    /// Stores `content` if it carries on from the stored state, and returns whether it does.
    pub fn offer(&mut self, content: Vec<u8>) -> Result<bool> {
        self.store_successor(content, false)
    }

    /// Does what `offer` does, for a file that the engine is still at work on.
    pub fn offer_interim(&mut self, path: &Path) -> Result<bool> {
        self.store_successor(read_no_further(path).context(|| "cannot read the state")?, true)
    }

    fn store_successor(&mut self, content: Vec<u8>, interim: bool) -> Result<bool> {
        let is_large = content.len() >= LARGE;
        let stored = self.successor(content)?.map(|state| self.store(state, interim)).transpose();
        // Each version has another size, so the allocator would hoard the memory of several.
        if is_large {
            mimalloc::collect(true);
        }
        Ok(stored?.is_some())
    }

    /// With `skip_state_storage`, only the number of resources can be compared.
    pub fn is_carried_on_by(&self, content: Vec<u8>) -> Result<bool> {
        let successor = self.successor(content)?;
        Ok(successor.is_some_and(|state| self.stored.is_some() || self.resources_in(&state) == self.counted))
    }

    fn successor(&self, content: Vec<u8>) -> Result<Option<StateFile>> {
        let state = StateFile::read(content)?;
        Ok(state.filter(|state| self.identity().is_none_or(|earlier| state.identity.follows(earlier))))
    }

    /// Stores a copy of what the user's own backend holds. That is the truth, whatever came before.
    /// Returns whether `content` is a state.
    pub fn copy(&mut self, content: Vec<u8>) -> Result<bool> {
        let state = StateFile::read(content)?.filter(|state| !state.identity.lineage.is_empty());
        Ok(state.map(|state| self.store(state, false)).transpose()?.is_some())
    }

    /// The blob of the state that a run starts from, which no later version will replace. None if none is stored.
    pub fn keep_as_start(&mut self) -> Result<Option<BlobId>> {
        if self.is_interim
            && self.encrypted.is_none()
            && let Some(state) = self.stored.take()
        {
            self.store(state, false)?;
        }
        Ok(self.blob().filter(|_| !self.skips_storage))
    }

    fn store(&mut self, state: StateFile, interim: bool) -> Result<()> {
        let is_encrypted = state.form == Form::Encrypted;
        let is_known = self.encrypted().or(self.content()) == Some(&state.content)
            || (is_encrypted && self.encrypted_seed == Some(BlobId::of(&state.content)));
        let Some(host) = self.host.filter(|_| self.is_unstored || !is_known) else { return Ok(()) };
        let version = StateVersion {
            content: &state.content,
            lineage: &state.identity.lineage,
            serial: state.identity.serial,
            resources: self.resources_in(&state),
            // The decrypted state takes its place in the history.
            interim: interim || is_encrypted,
        };
        host.checkpoint(if self.skips_storage {
            Checkpoint::Resources(version.resources)
        } else {
            Checkpoint::State(version)
        })?;
        self.is_interim = interim || is_encrypted;
        if is_encrypted {
            self.encrypted = Some(state);
        } else {
            (self.stored, self.encrypted, self.is_unstored) = (Some(state), None, false);
        }
        Ok(())
    }
}

/// Up to the length that it has now. Following a file that grows would double the buffer.
fn read_no_further(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut content = vec![0; usize::try_from(file.metadata()?.len()).map_err(io::Error::other)?];
    file.read_exact(&mut content).map(|()| content)
}

fn new_lineage() -> String {
    uuid::Uuid::new_v4().to_string()
}
