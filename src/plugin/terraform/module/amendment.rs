//! What an update or a rollback does to a Module's record, and what a revision keeps of it.
//!
//! Nothing here does I/O. A `Pin` is stored as JSON: a field may be added, with a default, but never renamed.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Snapshot;
use super::origin::Origin;
use super::overrides::Overrides;
use super::placement::{Placement, backend_in_note};
use super::record::Record;
use super::unlogged::UnloggedHistory;
use crate::blueprint::Call;
use crate::model::{BlobId, Context, Map, Result};
use crate::plugin::terraform::run::WrittenFiles;
use crate::plugin::terraform::state::{Mark, StatePlace};

/// A successful apply, with all that is needed to repeat it offline.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    pub snapshot: Snapshot,
    pub origin: Option<Origin>,
    pub written: Option<WrittenFiles>,
    overrides: Overrides,
    #[serde(default)]
    place: StatePlace,
    #[serde(default)]
    workspace: Option<String>,
    /// A hash of its evaluated values, which only tells two pins apart.
    #[serde(default)]
    values: Option<BlobId>,
    /// Where the log of state edits ended.
    #[serde(default, skip_serializing_if = "Mark::is_start")]
    pub(super) edits: Mark,
    /// The state that the apply has left, once a rollback goes back to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) state: Option<BlobId>,
}

/// This says what a revision can keep of an instance, so that a rollback can return to it.
pub enum Kept {
    Nothing,
    Pin(Json),
    /// Its last apply did not finish, so there is nothing good to keep.
    Unfinished,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Amendment {
    overrides: Overrides,
    pin: Option<Pin>,
    #[serde(default)]
    unlogged: UnloggedHistory,
}

/// This holds a Module's record as an update or a rollback would leave it.
#[derive(Clone)]
pub struct Amended {
    /// What `OperationOptions::amendment` carries while the change is only planned.
    pub amendment: Json,
    pub record: Json,
    /// The settings whose override is dropped.
    pub dropped: Vec<String>,
}

impl Amendment {
    pub(super) fn apply_to(self, record: &mut Record) {
        (record.overrides, record.pin, record.unlogged) = (self.overrides, self.pin, self.unlogged);
    }
}

pub fn kept_of(record: Option<&Json>) -> Result<Kept> {
    let Record { applied, overrides, written, place, edits, .. } = Record::read(record)?;
    Ok(match applied {
        None => Kept::Nothing,
        Some(applied) if applied.finished_by.is_none() => Kept::Unfinished,
        Some(applied) => Kept::Pin(to_json(&Pin {
            place,
            edits: edits.end(),
            state: None,
            workspace: applied.values.workspace(),
            values: Some(BlobId::of(to_json(&applied.values)?.to_string().as_bytes())),
            snapshot: applied.snapshot,
            origin: applied.origin,
            written,
            overrides,
        })?),
    })
}

/// Hashes of the last applied source, and of what reloads have laid over the properties.
pub fn fingerprints_of(record: Option<&Json>) -> Result<[BlobId; 2]> {
    let Record { applied, overrides, .. } = Record::read(record)?;
    let source = applied.map(|applied| applied.snapshot.fingerprint());
    Ok([to_json(&source)?, to_json(&overrides)?].map(|json| BlobId::of(json.to_string().as_bytes())))
}

/// Amends a record for properties that go from `old` to `new`, or for a rollback to `pin`. Returns None if nothing changes.
pub fn amended(
    record: Option<&Json>,
    old: &Map,
    new: &Map,
    pin: Option<(&Json, Option<&BlobId>)>,
    unlogged: UnloggedHistory,
) -> Result<Option<Amended>> {
    let mut record = Record::read(record)?;
    let pin = pin.map(|(pin, state)| Pin::deserialize(pin).map(|pin| Pin { state: state.cloned(), ..pin }));
    let pin = pin.transpose().context(|| "cannot read the revision")?;
    let mut overrides = pin.as_ref().map_or(&record.overrides, |pin| &pin.overrides).clone();
    if let Some(current) = pin.as_ref().and_then(|pin| placement_if_moved(&record, pin)) {
        overrides.placement = Some(current);
    }
    let dropped = if pin.is_some() { Vec::new() } else { drop_changed(&mut overrides, old, new) };
    let goes_back = pin.is_some() || !unlogged.is_empty();
    if dropped.is_empty() && !goes_back && record.pin.is_none() && record.unlogged.is_empty() {
        return Ok(None);
    }
    let amendment = Amendment { overrides, pin, unlogged };
    let written = to_json(&amendment)?;
    amendment.apply_to(&mut record);
    Ok(Some(Amended { amendment: written, record: to_json(&record)?, dropped }))
}

/// A rollback leaves the state where it is now.
fn placement_if_moved(record: &Record, pin: &Pin) -> Option<Placement> {
    let values = &record.applied.as_ref()?.values;
    let is_there =
        record.place.is_same_state(&pin.place) && !record.place.may_be_on_another_server_than(&pin.place);
    if is_there && values.workspace() == pin.workspace {
        return None;
    }
    let as_noted = || {
        let mut backend =
            backend_in_note(record.initialised.as_ref().and_then(|init| init.backend_note.as_deref()));
        backend.insert("credentials", values.backend_credentials.clone());
        backend
    };
    let backend =
        record.overrides.placement.as_ref().map_or_else(as_noted, |placement| placement.backend.clone());
    let workspace = (values.workspace() != pin.workspace)
        .then(|| values.workspace().unwrap_or_else(|| "default".to_owned()));
    Some(Placement {
        backend,
        workspace: workspace.or(pin.overrides.placement.as_ref().and_then(|old| old.workspace.clone())),
    })
}

fn drop_changed(overrides: &mut Overrides, old: &Map, new: &Map) -> Vec<String> {
    let differs = |path: &[&str]| {
        let [old, new] = [old, new].map(|properties| {
            let mut at = properties.get("resource_config")?;
            for key in path {
                match at.get(key) {
                    Some(inner) => at = inner,
                    // Which of its keys a function will give is not known here, so it counts for each.
                    None if Call::of(at).is_some() => break,
                    None => return None,
                }
            }
            Some(at)
        });
        old != new
    };
    let mut dropped = Vec::new();
    dropped.extend(overrides.source.take_if(|_| differs(&["source"])).map(|_| "source".to_owned()));
    dropped.extend(
        overrides.source_path.take_if(|_| differs(&["source_path"])).map(|_| "source_path".to_owned()),
    );
    let is_replaced = differs(&["backend"]) || differs(&["workspace"]);
    dropped.extend(overrides.placement.take_if(|_| is_replaced).map(|_| "backend".to_owned()));
    for (name, entries) in
        [("variables", &mut overrides.variables), ("environment_variables", &mut overrides.environment)]
    {
        let changed: Vec<String> =
            entries.names().filter(|key| differs(&[name, key])).map(str::to_owned).collect();
        changed.iter().for_each(|key| drop(entries.remove(key)));
        dropped.extend(changed.iter().map(|key| format!("{name}.{key}")));
    }
    dropped
}

fn to_json(value: &impl Serialize) -> Result<Json> {
    serde_json::to_value(value).context(|| "cannot store what is known about the module")
}
