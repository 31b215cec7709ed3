//! Copies each good version of a state into the store. A bad one never replaces a good one.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::model::{BlobId, Checkpoint, Context, Host, Request, Result, StateVersion, from_deep_json};

const LARGE: usize = 4 << 20;

pub struct Keeper<'a> {
    host: Option<&'a dyn Host>,
    stored: Option<State>,
    /// Of the empty state that stands in while none is stored.
    pub seed_lineage: String,
    /// Whether it keeps a state only for as long as it lives, and stores just the number of resources.
    pub forgets: bool,
    is_unstored: bool,
    /// As of the last operation.
    counted: usize,
}

struct State {
    content: Vec<u8>,
    summary: Summary,
}

#[derive(Deserialize)]
struct Summary {
    lineage: String,
    serial: u64,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    mode: String,
    #[serde(default)]
    instances: Vec<IgnoredAny>,
}

impl State {
    fn parse(content: Vec<u8>) -> Option<Self> {
        serde_json::from_slice(&content).ok().map(|summary| Self { content, summary })
    }

    fn resources(&self) -> usize {
        let managed = self.summary.resources.iter().filter(|resource| resource.mode == "managed");
        managed.map(|resource| resource.instances.len()).sum()
    }
}

impl<'a> Keeper<'a> {
    pub fn open(request: &Request, host: &'a dyn Host, forgets: bool) -> Result<Self> {
        let content =
            request.state.as_ref().filter(|_| !forgets).map(|blob| host.read_blob(blob)).transpose()?;
        Ok(Self {
            host: Some(host),
            stored: content.and_then(State::parse),
            seed_lineage: new_lineage(),
            forgets,
            is_unstored: false,
            counted: request.resources,
        })
    }

    /// For a trial run: it starts from nothing and stores nothing.
    pub fn discarding() -> Self {
        Self {
            host: None,
            stored: None,
            seed_lineage: new_lineage(),
            forgets: false,
            is_unstored: false,
            counted: 0,
        }
    }

    /// What it has only in memory is stored by the next `copy`, even if that has the same content.
    pub fn set_forgetting(&mut self, forgets: bool) {
        self.is_unstored |= self.forgets && !forgets;
        self.forgets = forgets;
    }

    pub fn content(&self) -> Option<&[u8]> {
        self.stored.as_ref().map(|state| state.content.as_slice())
    }

    pub fn resources(&self) -> usize {
        self.stored.as_ref().map_or(self.counted, State::resources)
    }

    /// What a run starts from. Never nothing: begun without a state, OpenTofu leaves finished
    /// resources out of the versions that it writes on the way.
    pub fn starting_state(&self) -> Cow<'_, [u8]> {
        self.content().map(Cow::Borrowed).unwrap_or_else(|| {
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

    pub fn lineage_and_serial(&self) -> Option<(&str, u64)> {
        self.stored.as_ref().map(|state| (state.summary.lineage.as_str(), state.summary.serial))
    }

    /// Stores a state that the engine could not save, and returns whether `content` is one. The engine
    /// wrote it last, whatever its serial says.
    pub fn rescue(&mut self, content: Vec<u8>) -> Result<bool> {
        let Some(mut state) = State::parse(content) else { return Ok(false) };
        // An engine that never reached its backend has given the state no lineage.
        if state.summary.lineage.is_empty() {
            let (lineage, serial) = self.lineage_and_serial().map_or_else(
                || (new_lineage(), 1),
                |(lineage, serial)| (lineage.to_owned(), serial.saturating_add(1)),
            );
            let mut json: serde_json::Value =
                from_deep_json(&state.content).context(|| "cannot read the state")?;
            (json["lineage"], json["serial"]) = (lineage.as_str().into(), serial.into());
            state = State {
                content: format!("{json:#}\n").into_bytes(),
                summary: Summary { lineage, serial, ..state.summary },
            };
        }
        // Nothing else has it, so it is stored whatever the settings say.
        self.set_forgetting(false);
        self.store(state, false).map(|()| true)
    }

    /// Whether `file` is missing, or is what a kill leaves of the stored state's successor.
    pub fn can_stand_in_for(&self, file: &Path) -> bool {
        let content = fs::read(file).unwrap_or_default();
        let is_cut_short =
            || serde_json::from_slice::<IgnoredAny>(&content).is_err_and(|error| error.is_eof());
        content.is_empty() || (self.stored.is_some() && is_cut_short())
    }

    /// Stores `content` if it carries on from the stored state.
    pub fn offer(&mut self, content: Vec<u8>) -> Result<()> {
        self.store_successor(content, false)
    }

    /// As `offer`, for a file that the engine is still at work on.
    pub fn offer_interim(&mut self, path: &Path) -> Result<()> {
        self.store_successor(read_no_further(path).unwrap_or_default(), true)
    }

    fn store_successor(&mut self, content: Vec<u8>, interim: bool) -> Result<()> {
        let is_large = content.len() >= LARGE;
        let stored = self.successor(content).map_or(Ok(()), |state| self.store(state, interim));
        // Each version has another size, so the allocator would hoard the memory of several.
        if is_large {
            mimalloc::collect(true);
        }
        stored
    }

    /// With `skip_state_storage`, only the number of resources can be compared.
    pub fn is_carried_on_by(&self, content: Vec<u8>) -> bool {
        self.successor(content)
            .is_some_and(|state| self.stored.is_some() || state.resources() == self.counted)
    }

    fn successor(&self, content: Vec<u8>) -> Option<State> {
        State::parse(content).filter(|State { summary, .. }| {
            self.lineage_and_serial()
                .is_none_or(|(lineage, serial)| summary.lineage == lineage && summary.serial >= serial)
        })
    }

    /// Stores a copy of what the user's own backend holds. That is the truth, whatever came before.
    pub fn copy(&mut self, content: Vec<u8>) -> Result<()> {
        State::parse(content)
            .filter(|state| !state.summary.lineage.is_empty())
            .map_or(Ok(()), |state| self.store(state, false))
    }

    fn store(&mut self, state: State, interim: bool) -> Result<()> {
        if let Some(host) = self.host.filter(|_| self.is_unstored || self.content() != Some(&state.content)) {
            let version = StateVersion {
                content: &state.content,
                lineage: &state.summary.lineage,
                serial: state.summary.serial,
                resources: state.resources(),
                interim,
            };
            host.checkpoint(if self.forgets {
                Checkpoint::Resources(version.resources)
            } else {
                Checkpoint::State(version)
            })?;
            (self.stored, self.is_unstored) = (Some(state), false);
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
