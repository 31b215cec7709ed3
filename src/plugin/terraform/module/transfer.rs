//! Moves resources within and between Modules' states, or takes them out. Nothing here does I/O: the caller stores
//! all results in one transaction, so that no kill leaves a resource in two states or in none.
//!
//! A `Transfer` is stored as JSON: a field may be added, with a default, but never renamed.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Module;
use super::protection::patterns_of;
use super::record::Record;
use super::state_copy::{BackendSync, StateStorage, SyncEvent};
use crate::blueprint::Node;
use crate::model::{
    BlobId, Context, Error, Globs, Map, Purpose, Result, SensitiveAttributes, Value, listing, suggestion,
};
use crate::plugin::fields::Fields;
use crate::plugin::terraform::state::{
    Edit, Form, Inventory, Mark, Objects, StateFile, StatePlace, StateRecorder, Target,
};

/// An address in the state of one instance.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub instance_id: String,
    pub address: String,
}

/// One resource instance that has gone from one Module to another.
#[derive(Clone, Serialize, Deserialize)]
pub struct Transfer {
    pub from: Place,
    pub to: Place,
    /// The later edits of the new Module may have moved it on.
    at: Mark,
}

/// An entry of a Module's `moved`.
#[derive(PartialEq)]
pub struct DeclaredMove {
    pub node_id: String,
    pub from: String,
    pub to: String,
}

/// The state that a Module will have once the moves of a change are stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct StateAhead {
    pub state: BlobId,
    /// Each pair has `NODE:ADDRESS` of where a resource comes from, and its new address.
    pub arrivals: Vec<(String, String)>,
    /// What is masked in those resources.
    secrets: Vec<Value>,
    attributes: SensitiveAttributes,
}

/// What is to be stored for one instance.
#[derive(Clone)]
pub struct EditedState {
    pub instance_id: String,
    pub content: Vec<u8>,
    pub lineage: String,
    pub serial: u64,
    pub resources: usize,
    pub record: Json,
    /// This goes into `OperationOptions::state_ahead` while the change is only planned.
    pub ahead: Json,
}

#[derive(Default)]
pub struct StateEditor {
    states: IndexMap<String, Opened>,
    pub transfers: Vec<Transfer>,
    pub allows_protected: bool,
}

struct Opened {
    node_id: String,
    record: Record,
    protected: Globs,
    stored: Option<BlobId>,
    objects: Objects,
    arrivals: Vec<(String, String)>,
    edits: Vec<Edit>,
    is_changed: bool,
}

impl StateEditor {
    pub fn open(
        &mut self,
        instance_id: &str,
        node: &Node,
        record: Option<&Json>,
        state: Option<Vec<u8>>,
    ) -> Result<()> {
        let record = Record::read(record)?;
        let config = Fields::of(&node.properties).section("resource_config")?;
        if record.copy.storage == StateStorage::Skipped
            || config.flag("skip_state_storage").unwrap_or_default()
        {
            return Err(Error::new(format!(
                "`{}` has `skip_state_storage`, and this would store its state",
                node.id
            ))
            .help("turn that off for this change, or use `kedge exec`"));
        }
        let (stored, current) = (state.as_deref().map(BlobId::of), StateRecorder::discarding(state)?);
        if current.encrypted().is_some() {
            return Err(Error::new(format!("the state of `{}` is not decrypted yet", node.id))
                .help("refresh it first"));
        }
        let opened = Opened {
            node_id: node.id.clone(),
            protected: patterns_of(&record, config.texts("protect").unwrap_or_default()),
            objects: Objects::of(&current.starting_state())?,
            record,
            stored,
            arrivals: Vec::new(),
            edits: Vec::new(),
            is_changed: false,
        };
        self.states.entry(instance_id.to_owned()).or_insert(opened);
        Ok(())
    }

    /// Returns each resource instance at or in `from`, with the place that it gets in `to`.
    pub fn matching(&self, from: &Place, to: &Place) -> Result<Vec<(Place, Place)>> {
        let (old, new) = (Target::read(&from.address)?, Target::read(&to.address)?);
        old.check_can_move_to(&new)?;
        let pair = |address: &str| {
            let moved = Target::read(&format!("{new}{}", old.rest_of(address)?)).map_err(|_| {
                Error::new(format!(
                    "`{old}` has several instances, and cannot move to the one instance `{new}`"
                ))
            });
            Some(moved.map(|moved| (from.with_address(address), to.with_address(&moved.to_string()))))
        };
        self.state(&from.instance_id)?.objects.addresses().filter_map(pair).collect()
    }

    pub fn nothing_at(&self, place: &Place) -> Error {
        let Ok(state) = self.state(&place.instance_id) else { return Error::bug() };
        Error::new(format!("the state of `{}` has nothing at `{}`", state.node_id, place.address))
            .help(suggestion(&place.address, state.objects.addresses(), "addresses"))
    }

    pub fn has(&self, place: &Place) -> bool {
        self.state(&place.instance_id).is_ok_and(|state| state.objects.get(&place.address).is_some())
    }

    /// All move at once, so one may take the address that another leaves. A rollback undoes the moves within a Module
    /// by its own log, which those that `undo` earlier transfers stay out of.
    pub fn move_each(&mut self, pairs: &[(Place, Place)], undo: bool) -> Result<()> {
        self.check_stay_protected(pairs.iter().filter(|_| !undo))?;
        let mut taken = Vec::new();
        for (from, _) in pairs {
            let source = self.state_mut(&from.instance_id)?;
            let object = source.objects.take(&from.address).ok_or_else(|| {
                Error::new(format!("`{}:{}` is to move to two places", source.node_id, from.address))
            })?;
            let Record { applied, former_secrets, sensitive_attributes, .. } = &source.record;
            let given = applied.iter().flat_map(|applied| applied.values.to_value().secret_parts());
            let secrets: Vec<Value> = given.chain(former_secrets.clone()).collect();
            taken.push((object, source.node_id.clone(), secrets, sensitive_attributes.clone()));
        }
        for ((from, to), (object, from_node, secrets, attributes)) in pairs.iter().zip(taken) {
            let [old, new] = [from, to].map(|place| Target::read(&place.address).ok()?.into_address());
            let ((old, new), state) =
                (old.zip(new).ok_or_else(Error::bug)?, self.state_mut(&to.instance_id)?);
            if !state.objects.put_at(new.clone(), object) {
                return Err(Error::new(format!(
                    "`{from_node}:{}` cannot move to `{}:{}`, which is in the state already",
                    from.address, state.node_id, to.address
                ))
                .help("choose another address, or first take one of the two out with `kedge state rm`"));
            }
            if from.instance_id == to.instance_id && !undo {
                state.edits.push(Edit::moving(old, new));
                continue;
            }
            let known = &mut state.record.former_secrets;
            known.extend(secrets.into_iter().filter(|secret| !known.contains(secret)).collect::<Vec<_>>());
            state.record.sensitive_attributes.add_all(&attributes);
            state.arrivals.push((format!("{from_node}:{}", from.address), to.address.clone()));
            let at = state.record.edits.end();
            self.transfers.push(Transfer { from: from.clone(), to: to.clone(), at });
        }
        Ok(())
    }

    /// Returns the addresses that have left the state.
    pub fn remove(&mut self, place: &Place) -> Result<Vec<String>> {
        let (target, allows_protected) = (Target::read(&place.address)?, self.allows_protected);
        let state = self.state_mut(&place.instance_id)?;
        let is_meant = |address: &str| target.rest_of(address).is_some();
        let mut removed: Vec<String> =
            state.objects.addresses().filter(|own| is_meant(own)).map(str::to_owned).collect();
        let protected =
            removed.iter().filter(|address| !allows_protected && state.protected.covers(address, None));
        super::refuse_protected(&protected.cloned().collect::<Vec<_>>())?;
        for address in &removed {
            state.objects.take(address);
            state.edits.push(Edit::Forget { address: address.clone(), state: state.stored.clone() });
        }
        removed.extend(state.objects.remove_data(is_meant));
        if removed.is_empty() { Err(self.nothing_at(place)) } else { Ok(removed) }
    }

    /// Returns the states that have changed. A backend is then behind, and is written before anything reads it.
    pub fn finish(self) -> Result<Vec<EditedState>> {
        let edited =
            |(instance_id, Opened { mut record, objects, mut arrivals, edits, .. }): (String, Opened)| {
                arrivals.retain(|(_, address)| objects.get(address).is_some());
                let StateFile { content, identity, form } = StateFile::read_whole(objects.to_state()?)?;
                let Form::Plain { resources } = form else { return Err(Error::bug()) };
                record.edits.extend(edits);
                record.copy.note(SyncEvent::NotSaved(&record.place));
                record.failed_applies = None;
                let (secrets, attributes) =
                    (record.former_secrets.clone(), record.sensitive_attributes.clone());
                let ahead = StateAhead { state: BlobId::of(&content), arrivals, secrets, attributes };
                let cannot = || "cannot store the state";
                let (record, ahead) = (
                    serde_json::to_value(record).context(cannot)?,
                    serde_json::to_value(ahead).context(cannot)?,
                );
                Ok(EditedState {
                    instance_id,
                    content,
                    lineage: identity.lineage,
                    serial: identity.serial,
                    resources,
                    record,
                    ahead,
                })
            };
        self.states.into_iter().filter(|(_, state)| state.is_changed).map(edited).collect()
    }

    /// Within a Module, the log of edits takes a protection along.
    fn check_stay_protected<'a>(&self, pairs: impl Iterator<Item = &'a (Place, Place)>) -> Result<()> {
        let is_protected = |place: &Place| {
            self.state(&place.instance_id).is_ok_and(|own| own.protected.covers(&place.address, None))
        };
        let exposed = pairs.filter(|(from, to)| {
            from.instance_id != to.instance_id && is_protected(from) && !is_protected(to)
        });
        let exposed: Vec<&String> = exposed.map(|(from, _)| &from.address).collect();
        if exposed.is_empty() || self.allows_protected {
            return Ok(());
        }
        Err(Error::new(format!(
            "this would move what is protected to a Module that does not protect it: {}",
            listing(exposed)
        ))
        .help("add its new address to that Module's `protect`, or add `-p allow_protected=true`"))
    }

    fn state(&self, instance_id: &str) -> Result<&Opened> {
        self.states.get(instance_id).ok_or_else(Error::bug)
    }

    fn state_mut(&mut self, instance_id: &str) -> Result<&mut Opened> {
        let state = self.states.get_mut(instance_id).ok_or_else(Error::bug)?;
        state.is_changed = true;
        Ok(state)
    }
}

impl Place {
    fn with_address(&self, address: &str) -> Self {
        Self { instance_id: self.instance_id.clone(), address: address.to_owned() }
    }
}

/// Returns the moves that undo `transfers`, which are in the order in which they happened.
pub fn undoing(
    transfers: &[Transfer],
    record_of: impl Fn(&str) -> Result<Option<Json>>,
) -> Result<Vec<(Place, Place)>> {
    let (mut pairs, mut logs) = (Vec::<(Place, Place)>::new(), IndexMap::new());
    for Transfer { from, to, at } in transfers.iter().rev() {
        if !logs.contains_key(&to.instance_id) {
            logs.insert(&to.instance_id, Record::read(record_of(&to.instance_id)?.as_ref())?.edits);
        }
        let now = logs[&to.instance_id].since(*at).into_iter().fold(to.clone(), |place, edit| match edit {
            Edit::Move { from, to } if from.to_string() == place.address => {
                place.with_address(&to.to_string())
            }
            _ => place,
        });
        match pairs.iter_mut().find(|(_, goal)| *goal == now) {
            Some((_, goal)) => goal.clone_from(from),
            None => pairs.push((now, from.clone())),
        }
    }
    pairs.retain(|(now, goal)| now != goal);
    Ok(pairs)
}

/// Reads a Module's `moved`, which no function may compute: it is needed before any node has run.
pub fn declared_moves(properties: &Map) -> Result<Vec<DeclaredMove>> {
    let Some(list) = properties.get("resource_config").and_then(|config| config.get("moved")) else {
        return Ok(Vec::new());
    };
    let wrong = |value: &Value| {
        Error::new("`resource_config.moved` must be a list of `{from: \"NODE:ADDRESS\", to: ADDRESS}`")
            .at(value.span.as_ref(), "set here")
    };
    let read = |entry: &Value| {
        let text = |name| entry.get(name).and_then(Value::as_str).filter(|_| entry.children().count() == 2);
        let from = text("from").and_then(|from| from.split_once(':'));
        let ((node_id, from), to) = from.zip(text("to")).ok_or_else(|| wrong(entry))?;
        let checked = Target::read(from).and_then(|old| old.check_can_move_to(&Target::read(to)?));
        checked.map_err(|error| error.at(entry.span.as_ref(), "in this entry of `moved`"))?;
        Ok(DeclaredMove { node_id: node_id.to_owned(), from: from.to_owned(), to: to.to_owned() })
    };
    let entries = list.as_list().or(list.is_null().then_some(&[]));
    entries.ok_or_else(|| wrong(list))?.iter().map(read).collect()
}

impl Module<'_> {
    /// Brings kedge's copy and the backend to the same state. After a crash, only a backend that is behind is written.
    pub fn sync_state(&mut self) -> Result<()> {
        let is_needed = !matches!(self.record.place, StatePlace::Database(_))
            && (self.request.purpose != Purpose::Recover
                || self.record.copy.sync == BackendSync::BackendBehind);
        let applied = self.record.applied.clone().filter(|_| is_needed);
        let synced = applied.map_or(Ok(()), |applied| self.as_applied(&applied, |run| run.pull()));
        let published = self.publish().map(drop);
        synced.and(published)
    }

    /// None unless a change that is not stored yet moves resources to or from this Module.
    pub(super) fn state_ahead(&mut self) -> Result<Option<StateAhead>> {
        let ahead = self.request.options.state_ahead.as_ref().map(StateAhead::deserialize).transpose();
        let ahead = ahead.context(|| "cannot read the moves")?;
        if let Some(StateAhead { secrets, attributes, .. }) = &ahead {
            self.conceal(&secrets.clone().into());
            self.secrets.attributes.add_all(attributes);
        }
        Ok(ahead)
    }

    /// Lists what the state will hold when the operation runs.
    pub(super) fn inventory_ahead(&mut self) -> Result<Inventory> {
        match self.state_ahead()? {
            Some(ahead) => Inventory::of(Some(&self.host.read_blob(&ahead.state)?)),
            None => self.recorder.inventory(),
        }
    }
}
