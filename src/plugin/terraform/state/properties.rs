//! Turns a state into runtime properties, in Cloudify's shapes and with secrets marked.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value as Json;

use super::file::StateFile;
use super::inventory::{address, address_in_state, with_deposed};
use crate::model::{Context, Data, Map, Result, Reveal, Secrets, Value, from_deep_json};

/// Not every provider calls such an attribute sensitive, so these endings count as marks.
const SENSITIVE_ENDINGS: &[&str] =
    &["password", "secret", "secret_key", "private_key", "private_key_pem", "private_key_openssh", "_pkcs8"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    outputs: serde_json::Map<String, Json>,
    resources: Vec<Resource>,
}

/// Converted as it is read: the JSON tree of a whole state takes four times its size.
#[derive(Deserialize)]
#[serde(from = "Json")]
struct Resource(Entry);

impl From<Json> for Resource {
    fn from(resource: Json) -> Self {
        let name = resource["name"].as_str().unwrap_or_default().to_owned();
        let address = address_in_state(&resource, &Json::Null);
        Self(Entry { name, address, value: Some(marked_resource(resource)) })
    }
}

/// Sets `state`, `resources` and `outputs`, and returns all that the engine calls sensitive.
///
/// `given` are the secrets that went into the module.
/// A state leaves out an output whose value is null, so `declared` names all that the module has, and
/// `lost` has those that are left out though they had a value.
pub fn publish_state(
    content: Option<&[u8]>,
    declared: &[String],
    lost: &serde_json::Map<String, Json>,
    given: &Secrets,
    published: &mut Map,
) -> Result<Value> {
    let state: Option<State> = content.map(from_deep_json).transpose().context(|| "cannot read the state")?;
    let State { mut outputs, resources } = state.unwrap_or_default();
    for name in declared {
        outputs.entry(name).or_insert_with(|| {
            lost.get(name).cloned().unwrap_or(serde_json::json!({"type": "dynamic", "value": null}))
        });
    }
    let outputs: Map =
        outputs.into_iter().map(|(name, output)| (name, output_entry(output, given))).collect();
    let mut entries: Vec<Entry> = resources.into_iter().map(|resource| resource.0).collect();
    for resource in entries.iter_mut().flat_map(|entry| &mut entry.value) {
        let kind = resource.get("type").and_then(Value::as_str).unwrap_or_default().to_owned();
        let instances = resource.get_mut("instances").into_iter().flat_map(Value::children_mut);
        instances
            .filter_map(|own| own.get_mut("attributes"))
            .for_each(|own| given.attributes.mark(&kind, own));
    }

    let values = outputs.values().chain(entries.iter().flat_map(|entry| &entry.value));
    let sensitive = Value::from(values.flat_map(Value::secret_parts).collect::<Vec<_>>());
    // The marks are incomplete: a resource may repeat a sensitive argument in an unmarked attribute.
    let mut secrets = given.clone();
    secrets.learn(&sensitive);
    let instances = entries.iter_mut().filter_map(|entry| entry.value.as_mut()?.get_mut("instances"));
    for instance in instances.flat_map(Value::children_mut) {
        for part in ["attributes", "index_key"] {
            instance.get_mut(part).into_iter().for_each(|part| secrets.mark(part));
        }
    }

    // Only now, so that the two keys of a resource share its memory.
    let resources = by_name(entries);
    published.insert("state", resources.clone());
    published.insert("resources", resources);
    published.insert("outputs", outputs);
    Ok(sensitive)
}

pub fn outputs_in(state: &[u8]) -> Result<serde_json::Map<String, Json>> {
    #[derive(Deserialize)]
    struct Outputs {
        #[serde(default)]
        outputs: serde_json::Map<String, Json>,
    }
    Ok(from_deep_json::<Outputs>(state).context(|| "cannot read the state")?.outputs)
}

/// Sets `drifts` and `is_drifted` after an apply, from the name and actions of each change that it left undone.
pub fn publish_unfinished<'a>(
    changes: impl Iterator<Item = (&'a String, &'a (String, Vec<String>))>,
    secrets: &Secrets,
    published: &mut Map,
) {
    let entry = |(address, (name, actions)): (&String, &(String, Vec<String>))| Entry {
        name: name.clone(),
        address: secrets.redact(address),
        value: Some(serde_json::json!({"actions": actions}).into()),
    };
    let drifts = by_name(changes.map(entry).collect());
    published.insert("is_drifted", !drifts.is_empty());
    published.insert("drifts", drifts);
}

/// The attributes of each resource instance by its address, and the value of each output as `output.NAME`.
pub fn objects_in(state: Vec<u8>, given: &Secrets) -> Result<Map> {
    let state = StateFile::read_whole(state)?.into_plain()?;
    let mut published = Map::new();
    publish_state(Some(&state), &[], &Default::default(), given, &mut published)?;
    drop(state);
    let mut objects = Map::new();
    for (address, _, instance) in published.get("state").into_iter().flat_map(instances_in) {
        objects.insert(address, instance.get("attributes").cloned().unwrap_or_default());
    }
    for (name, output) in published.get("outputs").and_then(Value::as_map).into_iter().flat_map(Map::iter) {
        objects.insert(
            format!("output.{}", name.text),
            Map::from_iter(output.get("value").map(|value| ("value", value.clone()))),
        );
    }
    Ok(objects)
}

/// The type of each resource instance by its address. `state` is the runtime property.
pub fn resources_in(state: &Value) -> IndexMap<String, String> {
    instances_in(state).map(|(address, kind, _)| (address, kind.to_owned())).collect()
}

/// Each with its address and type. Those of a resource that is under two keys come twice.
fn instances_in(state: &Value) -> impl Iterator<Item = (String, &str, &Value)> {
    state.children().flat_map(|resource| {
        let text = move |name: &str| resource.get(name).and_then(Value::as_str).unwrap_or_default();
        resource.get("instances").into_iter().flat_map(Value::children).map(move |instance| {
            let key = instance.get("index_key").map(|key| key.to_json(Reveal::No)).unwrap_or_default();
            let address = address(text("module"), text("mode"), text("type"), text("name"), &key);
            (with_deposed(address, instance.get("deposed").and_then(Value::as_str)), text("type"), instance)
        })
    })
}

pub struct Entry {
    pub name: String,
    pub address: String,
    /// None for a resource that is not listed, though it still shares its name.
    pub value: Option<Value>,
}

/// As in Cloudify, the last resource of a name has the bare name. None is lost, as there: each of
/// those that share one is under its address too.
pub fn by_name(entries: Vec<Entry>) -> Map {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for entry in &entries {
        *uses.entry(entry.name.clone()).or_default() += 1;
    }
    let mut map = Map::new();
    for Entry { name, address, value } in entries {
        let Some(value) = value else { continue };
        if uses[&name] > 1 {
            map.insert(address, value.clone());
        }
        map.insert(name, value);
    }
    map
}

fn output_entry(mut output: Json, given: &Secrets) -> Value {
    let sensitive = output["sensitive"] == true;
    let mut field = |name: &str| Value::from(output.get_mut(name).map(Json::take).unwrap_or_default());
    let (mut kind, mut value) = (field("type"), Value { secret: sensitive, ..field("value") });
    given.mark(&mut value);
    // An object's type spells out its keys.
    given.mark(&mut kind);
    Map::from_iter([("sensitive", sensitive.into()), ("type", kind), ("value", value)]).into()
}

/// An entry of a state, with what the engine or the attribute's name calls sensitive marked.
pub(super) fn marked_resource(resource: Json) -> Value {
    let kind = resource["type"].as_str().unwrap_or_default().to_owned();
    let mut value = Value::from(resource);
    for instance in value.get_mut("instances").into_iter().flat_map(Value::children_mut) {
        let paths = instance.get("sensitive_attributes").cloned().unwrap_or_default();
        // A provider's private data is opaque, and may hold anything.
        instance.get_mut("private").into_iter().for_each(|private| private.secret = true);
        let Some(attributes) = instance.get_mut("attributes") else { continue };
        paths.children().for_each(|path| mark_path(attributes, path.as_list().unwrap_or_default()));
        mark_by_name(attributes, &kind);
    }
    value
}

/// Where a step cannot be followed, as into a set or a dynamic value, all that is left is marked.
fn mark_path(value: &mut Value, path: &[Value]) {
    let Some((step, rest)) = path.split_first() else {
        value.secret = !value.is_null();
        return;
    };
    let key = step.get("value").map(|key| key.get("value").unwrap_or(key));
    let next = match (&mut value.data, key) {
        (Data::Map(map), Some(key)) => key.as_str().and_then(|key| map.get_mut(key)),
        (Data::List(items), Some(key)) => key.as_i64().and_then(|index| items.get_mut(index as usize)),
        _ => None,
    };
    match next {
        Some(next) => mark_path(next, rest),
        None => mark_path(value, &[]),
    }
}

pub fn mark_by_name(attributes: &mut Value, resource_type: &str) {
    let Data::Map(map) = &mut attributes.data else { return };
    let is_sensitive = |name: &str| {
        SENSITIVE_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || name.starts_with("sensitive_")
            || (resource_type.contains("_sensitive_") && ["content", "content_base64"].contains(&name))
            || (resource_type == "random_password" && ["result", "bcrypt_hash"].contains(&name))
    };
    let marks: Vec<bool> = map.names().map(is_sensitive).collect();
    for (value, sensitive) in map.values_mut().zip(marks) {
        value.secret |= sensitive && value.as_str().is_some_and(|text| !text.is_empty());
    }
}
