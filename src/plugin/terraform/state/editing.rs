//! A state as objects that can be moved, taken out and put back, and how to undo the edits of a log in it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Map, Value as Json};

use super::edits::{Address, Edit};
use super::inventory::address_in_state;
use crate::model::{Context, Error, Result, from_deep_json};

/// The managed resource instances of a state, by address.
#[derive(Clone)]
pub struct Objects {
    by_address: IndexMap<String, Object>,
    /// The state, with only its data sources left.
    rest: Map<String, Json>,
}

#[derive(Clone)]
pub struct Object {
    address: Address,
    /// Where the state had it. None for one that comes from another state.
    origin: Option<Address>,
    /// Its resource's entry, without the instances.
    resource: Map<String, Json>,
    /// There are more than one while a replacement has left a deposed object.
    instances: Vec<Json>,
}

/// A state on its way back to an earlier source.
#[derive(Clone)]
pub struct Undoing {
    objects: Objects,
    /// Objects that were imported or forgotten since. One belongs in the state only if that source declares it.
    optional: Vec<Object>,
}

impl Objects {
    /// `state` has been read as a plain `StateFile` before.
    pub fn of(state: &[u8]) -> Result<Self> {
        let mut rest: Map<String, Json> = from_deep_json(state).context(|| "cannot read the state")?;
        let resources = rest.get_mut("resources").and_then(Json::as_array_mut);
        let managed = resources
            .map(|all| all.extract_if(.., |resource| resource["mode"] == "managed").collect::<Vec<_>>());
        let mut by_address = IndexMap::<String, Object>::new();
        for resource in managed.into_iter().flatten() {
            let unreadable = || Error::new("cannot read the state: a resource has no list of instances");
            let Json::Object(mut resource) = resource else { return Err(unreadable()) };
            let Some(Json::Array(instances)) = resource.shift_remove("instances") else {
                return Err(unreadable());
            };
            let part = |name: &str| resource.get(name).and_then(Json::as_str).unwrap_or_default().to_owned();
            for instance in instances {
                let address = Address {
                    module: part("module"),
                    kind: part("type"),
                    name: part("name"),
                    key: instance["index_key"].clone(),
                };
                let object = by_address.entry(address.to_string()).or_insert_with(|| Object {
                    origin: Some(address.clone()),
                    address,
                    resource: resource.clone(),
                    instances: Vec::new(),
                });
                object.instances.push(instance);
            }
        }
        Ok(Self { by_address, rest })
    }

    pub fn get(&self, address: &str) -> Option<Object> {
        self.by_address.get(address).map(|object| Object { origin: None, ..object.clone() })
    }

    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.by_address.keys().map(String::as_str)
    }

    pub fn take(&mut self, address: &str) -> Option<Object> {
        self.by_address.shift_remove(address)
    }

    /// Returns false if the address was taken, which leaves these objects of no use.
    pub fn put_at(&mut self, address: Address, object: Object) -> bool {
        self.put(Object { address, ..object }).is_none()
    }

    /// Returns the addresses of the data sources that it has taken out.
    pub fn remove_data(&mut self, is_meant: impl Fn(&str) -> bool) -> Vec<String> {
        let address = |data: &Json| address_in_state(data, &Json::Null);
        let all = self.rest.get_mut("resources").and_then(Json::as_array_mut).into_iter();
        all.flat_map(|all| all.extract_if(.., |data| is_meant(&address(data))).collect::<Vec<_>>())
            .map(|data| address(&data))
            .collect()
    }

    /// With the next serial, so that a backend takes it only if nothing else has been written meanwhile.
    pub fn to_state(&self) -> Result<Vec<u8>> {
        let mut state = self.rest.clone();
        let mut resources: Vec<Json> = Vec::new();
        let mut places: HashMap<[&str; 3], usize> = HashMap::new();
        for Object { address: Address { module, kind, name, key }, resource, instances, .. } in
            self.by_address.values()
        {
            let place = *places.entry([module, kind, name].map(String::as_str)).or_insert_with(|| {
                let mut resource = resource.clone();
                resource.retain(|key, _| key != "module" && key != "each");
                resource.extend((!module.is_empty()).then(|| ("module".to_owned(), module.as_str().into())));
                resource.extend([
                    ("name".to_owned(), name.as_str().into()),
                    ("instances".to_owned(), Json::Array(Vec::new())),
                ]);
                resources.push(resource.into());
                resources.len() - 1
            });
            for instance in instances.iter().filter_map(Json::as_object) {
                let mut instance = instance.clone();
                instance.shift_remove("index_key");
                instance.extend((!key.is_null()).then(|| ("index_key".to_owned(), key.clone())));
                resources[place]["instances"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.push(instance.clone().into()));
            }
        }
        resources.extend(state.get("resources").and_then(Json::as_array).into_iter().flatten().cloned());
        let serial = state.get("serial").and_then(Json::as_u64).unwrap_or_default().saturating_add(1);
        state.extend([("resources".to_owned(), resources.into()), ("serial".to_owned(), serial.into())]);
        serde_json::to_vec(&state).context(|| "cannot write the state")
    }

    /// What has made this state of `earlier`, given that no resource was created or destroyed.
    pub fn edits_since(&self, earlier: &Self) -> Vec<Edit> {
        let moves = self.moves_since(earlier);
        let moved: HashSet<String> =
            moves.iter().flat_map(|(from, to)| [from.to_string(), to.to_string()]).collect();
        let only_in = |one: &Self, other: &Self| -> Vec<String> {
            let is_own =
                |address: &&String| !other.by_address.contains_key(*address) && !moved.contains(*address);
            one.by_address.keys().filter(is_own).cloned().collect()
        };
        let forgotten =
            only_in(earlier, self).into_iter().map(|address| Edit::Forget { address, state: None });
        let imported = only_in(self, earlier).into_iter().map(|address| Edit::Import { address });
        forgotten.chain(moves.into_iter().map(|(from, to)| Edit::moving(from, to))).chain(imported).collect()
    }

    /// Each object that has left its address for one that `earlier` lacks, told by its type and id.
    fn moves_since(&self, earlier: &Self) -> Vec<(Address, Address)> {
        let [old, new] = [earlier, self].map(Self::by_id);
        let moved = new.iter().filter_map(|(id, to)| Some((old.get(id).copied()??, (*to)?)));
        let is_free =
            |objects: &Self, address: &Address| !objects.by_address.contains_key(&address.to_string());
        let moved = moved.filter(|(from, to)| is_free(self, from) && is_free(earlier, to));
        moved.map(|(from, to)| (from.clone(), to.clone())).collect()
    }

    /// An id that several objects share tells nothing.
    fn by_id(&self) -> IndexMap<(&str, &str), Option<&Address>> {
        let mut found = IndexMap::new();
        for object in self.by_address.values() {
            if let Some(id) = object.id() {
                found.entry(id).and_modify(|shared| *shared = None).or_insert(Some(&object.address));
            }
        }
        found
    }

    /// An object that is in the way takes the address that the moved one leaves.
    fn move_object(&mut self, from: &Address, to: &Address) {
        let Some(object) = self.by_address.swap_remove(&from.to_string()) else { return };
        let displaced = self.put(Object { address: to.clone(), ..object });
        displaced.map(|displaced| self.put(Object { address: from.clone(), ..displaced }));
    }

    fn put(&mut self, object: Object) -> Option<Object> {
        self.by_address.insert(object.address.to_string(), object)
    }
}

impl Object {
    /// With its type. `random_password` and its like have `none` in place of an id.
    fn id(&self) -> Option<(&str, &str)> {
        let current = self.instances.iter().find(|instance| instance["deposed"].is_null())?;
        let id = current["attributes"]["id"].as_str().filter(|id| !["", "none"].contains(id))?;
        Some((&self.address.kind, id))
    }
}

impl Undoing {
    /// Reverses the moves among `edits`, and takes the `imported` objects out. `forgotten` gives the object of a
    /// `Forget`. What is then still not where the `earlier` state had it was moved unseen, and goes back too.
    pub fn new(
        mut objects: Objects,
        edits: &[Edit],
        imported: impl Fn(&str) -> bool,
        mut forgotten: impl FnMut(&Edit) -> Result<Option<Object>>,
        earlier: Option<&Objects>,
    ) -> Result<Self> {
        let taken_out = objects.by_address.extract_if(.., |address, _| imported(address));
        let mut optional: Vec<Object> = taken_out.map(|(_, object)| object).collect();
        for edit in edits.iter().rev() {
            if let Edit::Move { from, to } = edit {
                objects.move_object(to, from);
                let restorable = optional.iter_mut().filter(|object| object.address == **to);
                restorable.for_each(|object| object.address.clone_from(from));
            } else if let Some(old) = forgotten(edit)? {
                // An object that was forgotten and imported again is wanted as it is now.
                match optional.iter_mut().find(|object| object.id().is_some() && object.id() == old.id()) {
                    Some(current) => current.address = old.address,
                    None => optional.push(old),
                }
            }
        }
        for (from, to) in earlier.map(|earlier| objects.moves_since(earlier)).unwrap_or_default() {
            objects.move_object(&to, &from);
        }
        Ok(Self { objects, optional })
    }

    pub fn has_optional(&self) -> bool {
        !self.optional.is_empty()
    }

    /// Puts back the optional objects that the earlier source declares. Of several at one
    /// address, it has known the oldest.
    pub fn put_back(&mut self, is_declared: impl Fn(&str) -> bool) {
        for object in std::mem::take(&mut self.optional).into_iter().rev() {
            let address = object.address.to_string();
            if is_declared(&address) && !self.objects.by_address.contains_key(&address) {
                self.objects.put(object);
            } else {
                self.optional.push(object);
            }
        }
    }

    /// What has been done to the state, all in all.
    pub fn edits(&self) -> Vec<Edit> {
        self.list_edits(true)
    }

    /// The same, to be undone one by one. A move displaces what is in its way, so a circle of them needs one less.
    pub fn edits_for_log(&self) -> Vec<Edit> {
        self.list_edits(false)
    }

    fn list_edits(&self, closes_circles: bool) -> Vec<Edit> {
        let forgotten = self.optional.iter().filter_map(|object| object.origin.as_ref());
        let mut edits: Vec<Edit> =
            forgotten.map(|origin| Edit::Forget { address: origin.to_string(), state: None }).collect();
        let (mut moves, mut restored) = (IndexMap::new(), Vec::new());
        for Object { address, origin, .. } in self.objects.by_address.values() {
            match origin {
                None => restored.push(Edit::Restore { address: address.to_string() }),
                Some(origin) if origin != address => _ = moves.insert(origin.to_string(), (origin, address)),
                Some(_) => {}
            }
        }
        // A move comes after the one that frees its address.
        while !moves.is_empty() {
            let free = moves.values().rposition(|(_, to)| !moves.contains_key(&to.to_string()));
            let next = moves
                .swap_remove_index(free.unwrap_or_default())
                .filter(|_| free.is_some() || closes_circles);
            edits.extend(next.map(|(_, (from, to))| Edit::moving(from.clone(), to.clone())));
        }
        edits.extend(restored);
        edits
    }

    pub fn to_state(&self) -> Result<Vec<u8>> {
        self.objects.to_state()
    }
}

#[cfg(test)]
mod tests;
