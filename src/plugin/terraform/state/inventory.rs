//! A state as a list of resource instances, and the creates that are missing from it.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::model::{Context, Result, from_deep_json};

/// A create that the engine began.
#[derive(Clone)]
pub struct Create {
    pub progress: Progress,
    /// The attribute that identifies the new object, and its value.
    pub id: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Started,
    Finished,
    /// Something may exist all the same. An engine that lives on records it as tainted.
    Failed,
}

/// An object that may exist although no state has it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Untracked {
    pub address: String,
    /// Whether it certainly exists.
    pub finished: bool,
    pub id: Option<String>,
    /// The ids of the objects that it was to replace, which do not count as it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replaces: Vec<Json>,
}

impl Untracked {
    /// For an apply of which there is no log.
    pub fn anything() -> Self {
        Self {
            address: "any resource of the module".to_owned(),
            finished: false,
            id: None,
            replaces: Vec::new(),
        }
    }
}

pub struct Inventory {
    /// The attributes of the objects at each address: there are two while one replaces the other.
    objects: IndexMap<String, Vec<Attributes>>,
    pub tainted: Vec<String>,
}

#[derive(Default, Deserialize)]
struct State {
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    instances: Option<Vec<Object>>,
    #[serde(flatten)]
    naming: Json,
}

/// Read as any JSON, so that one odd instance cannot hide all the others.
#[derive(Deserialize)]
#[serde(from = "Json")]
struct Object {
    index_key: Json,
    is_tainted: bool,
    attributes: Attributes,
}

/// As JSON text. Few are ever looked at, and the trees of all would take several times a state's size.
type Attributes = Box<str>;

impl From<Json> for Object {
    fn from(object: Json) -> Self {
        Self {
            index_key: object["index_key"].clone(),
            is_tainted: object["status"] == "tainted",
            attributes: object["attributes"].to_string().into(),
        }
    }
}

pub fn address(module: &str, mode: &str, kind: &str, name: &str, key: &Json) -> String {
    let parts = [module, if mode == "data" { mode } else { "" }, kind, name];
    let resource = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
    match key {
        Json::Null => resource,
        Json::String(key) => format!("{resource}[{}]", quoted(key)),
        number => format!("{resource}[{number}]"),
    }
}

/// As the engine writes a string in HCL.
fn quoted(text: &str) -> String {
    // Behind a letter, `escape_debug` leaves alone just the characters that the engine prints as they are.
    let is_printable = |c: char| c == '\'' || format!("a{c}").escape_debug().count() == 2;
    let escaped = |c: char| match c {
        '\n' | '\r' | '\t' | '"' | '\\' => c.escape_default().to_string(),
        _ if is_printable(c) => c.to_string(),
        ..='\u{ffff}' => format!("\\u{:04x}", u32::from(c)),
        _ => format!("\\U{:08x}", u32::from(c)),
    };
    let text: String = text.chars().map(escaped).collect();
    format!("\"{}\"", text.replace("${", "$${").replace("%{", "%%{"))
}

/// `resource` is an entry of a state.
pub fn address_in_state(resource: &Json, key: &Json) -> String {
    let part = |name: &str| resource[name].as_str().unwrap_or_default();
    address(part("module"), part("mode"), part("type"), part("name"), key)
}

impl Inventory {
    /// `state` has been read as a plain `StateFile` before.
    pub fn of(state: Option<&[u8]>) -> Result<Self> {
        let state = state.map(from_deep_json).transpose().context(|| "cannot read the state")?;
        let state: State = state.unwrap_or_default();
        let mut objects: IndexMap<String, Vec<Attributes>> = IndexMap::new();
        let mut tainted = Vec::new();
        for resource in state.resources.into_iter().filter(|resource| resource.naming["mode"] == "managed") {
            for Object { index_key, is_tainted, attributes } in resource.instances.into_iter().flatten() {
                let address = address_in_state(&resource.naming, &index_key);
                tainted.extend(is_tainted.then(|| address.clone()));
                objects.entry(address).or_default().push(attributes);
            }
        }
        Ok(Self { objects, tainted })
    }

    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.objects.keys().map(String::as_str)
    }

    pub fn has_the_same_objects_as(&self, other: &Self) -> bool {
        self.objects == other.objects
    }

    pub fn has(&self, address: &str) -> bool {
        self.objects.contains_key(address)
    }

    pub fn now_tracks(&self, untracked: &Untracked) -> bool {
        let is_it = |object: Json| match &untracked.id {
            Some(id) => object["id"] == *id || object["name"] == *id,
            None => !untracked.replaces.contains(&object["id"]),
        };
        self.at(&untracked.address).any(is_it)
    }

    /// An address alone proves nothing: it may still hold the object that was being replaced.
    pub fn lacks(&self, creates: &IndexMap<String, Create>, before: &Self) -> Vec<Untracked> {
        let is_tracked = |address: &str, create: &Create| match (create.progress, &create.id) {
            // Nor does an id, since some types derive it from what a replacement leaves as it was.
            (Progress::Finished, Some((key, id))) => self
                .at(address)
                .any(|object| object[key] == *id && !before.at(address).any(|old| old == object)),
            _ => self.at(address).any(|object| {
                !before
                    .at(address)
                    .any(|old| old == object || (!old["id"].is_null() && old["id"] == object["id"]))
            }),
        };
        (creates.iter().filter(|(address, create)| !is_tracked(address, create)))
            .map(|(address, create)| Untracked {
                address: address.clone(),
                replaces: before.at(address).map(|old| old["id"].clone()).collect(),
                finished: create.progress == Progress::Finished,
                // `random_password` and its like have this in place of an id.
                id: create.id.as_ref().map(|(_, id)| id.clone()).filter(|id| id != "none"),
            })
            .collect()
    }

    fn at(&self, address: &str) -> impl Iterator<Item = Json> {
        let objects = self.objects.get(address).into_iter().flatten();
        objects.map(|attributes| from_deep_json(attributes.as_bytes()).unwrap_or_default())
    }
}

impl std::fmt::Display for Untracked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { address, finished, id, .. } = self;
        write!(f, "{address}: {}", if *finished { "was created" } else { "may have been created" })?;
        id.iter().try_for_each(|id| write!(f, "; to import it: to = {address}, id = {}", quoted(id)))
    }
}

/// For an object that a `create_before_destroy` has left behind.
pub fn with_deposed(address: String, deposed: Option<&str>) -> String {
    deposed.map_or_else(|| address.clone(), |id| format!("{address} (deposed {id})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_with_the_old_id_is_untracked_until_the_state_has_changed() {
        let state = |file: &str| {
            let instance = serde_json::json!({"attributes": {"id": "same", "filename": file}});
            let resource =
                serde_json::json!({"mode": "managed", "type": "t", "name": "n", "instances": [instance]});
            Inventory::of(Some(serde_json::json!({"resources": [resource]}).to_string().as_bytes())).unwrap()
        };
        let create = Create { progress: Progress::Finished, id: Some(("id".to_owned(), "same".to_owned())) };
        let creates = IndexMap::from([("t.n".to_owned(), create)]);
        assert_eq!(["old", "new"].map(|now| state(now).lacks(&creates, &state("old")).len()), [1, 0]);
    }

    #[test]
    fn a_key_is_spelt_as_the_engine_spells_it() {
        for (key, spelt) in [
            ("a${b} %{c} $x 100%", r#"t.n["a$${b} %%{c} $x 100%"]"#),
            ("q\"\\\n\t'", r#"t.n["q\"\\\n\t'"]"#),
            ("\u{1}\u{8}\u{7f}\u{a0}\u{200b}\u{e0001}", r#"t.n["\u0001\u0008\u007f\u00a0\u200b\U000e0001"]"#),
            ("e\u{301} 日本 🙂", "t.n[\"e\u{301} 日本 🙂\"]"),
        ] {
            assert_eq!(address("", "managed", "t", "n", &key.into()), spelt);
        }
    }
}
