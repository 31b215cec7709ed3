//! Turns a state and a plan into runtime properties, in Cloudify's shapes and with secrets marked.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::inventory::{address, address_in_state};
use crate::model::{Context, Data, Map, Result, Reveal, Secrets, Value, from_deep_json};

/// Older engines mark nothing that a provider calls sensitive, so these endings count as marks.
const SENSITIVE_ENDINGS: &[&str] =
    &["password", "secret", "secret_key", "private_key", "private_key_pem", "private_key_openssh", "_pkcs8"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    outputs: serde_json::Map<String, Json>,
    resources: Vec<Json>,
}

#[derive(Deserialize)]
struct Plan {
    #[serde(default)]
    resource_changes: Vec<ResourceChange>,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: String,
    name: String,
    change: Json,
}

/// Sets `state`, `resources` and `outputs`, and returns all that the engine calls sensitive.
///
/// `given` are the secrets that went into the module.
/// A state leaves out an output whose value is null, so `declared` names all that the module has.
pub fn publish_state(
    content: Option<&[u8]>,
    declared: &[String],
    given: &Secrets,
    published: &mut Map,
) -> Result<Value> {
    let state: Option<State> = content.map(from_deep_json).transpose().context(|| "cannot read the state")?;
    let State { mut outputs, resources } = state.unwrap_or_default();
    for name in declared {
        outputs.entry(name).or_insert_with(|| serde_json::json!({"type": "dynamic", "value": null}));
    }
    let outputs: Map =
        outputs.into_iter().map(|(name, output)| (name, output_entry(output, given))).collect();
    let mut resources = Value::from(by_name(resources.into_iter().map(resource_entry).collect()));

    let sensitive =
        Value::from(outputs.values().chain([&resources]).flat_map(Value::secret_parts).collect::<Vec<_>>());
    // The marks are incomplete: a resource may repeat a sensitive argument in an unmarked attribute.
    let mut secrets = given.clone();
    secrets.learn(&sensitive);
    for instance in
        resources.children_mut().filter_map(|entry| entry.get_mut("instances")).flat_map(Value::children_mut)
    {
        for part in ["attributes", "index_key"] {
            instance.get_mut(part).into_iter().for_each(|part| secrets.mark(part));
        }
    }

    published.insert("state", resources.clone());
    published.insert("resources", resources);
    published.insert("outputs", outputs);
    Ok(sensitive)
}

/// Sets `drifts` and `is_drifted` from a plan's JSON form. No plan means no drift.
/// Returns the addresses that have drifted.
pub fn publish_drifts(plan: Option<&[u8]>, secrets: &Secrets, published: &mut Map) -> Result<Vec<String>> {
    let plan: Option<Plan> = plan.map(from_deep_json).transpose().context(|| "cannot read the plan")?;
    let changes =
        plan.into_iter().flat_map(|plan| plan.resource_changes).map(|change| drift_entry(change, secrets));
    let changes: Vec<Entry> = changes.collect();
    let addresses =
        changes.iter().filter(|entry| entry.value.is_some()).map(|entry| entry.address.clone()).collect();
    let drifts = by_name(changes);
    published.insert("is_drifted", !drifts.is_empty());
    published.insert("drifts", drifts);
    Ok(addresses)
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
pub fn objects_in(state: &[u8], given: &Secrets) -> Result<Map> {
    let mut published = Map::new();
    publish_state(Some(state), &[], given, &mut published)?;
    let mut objects = Map::new();
    for resource in published.get("state").into_iter().flat_map(Value::children) {
        let text = |name: &str| resource.get(name).and_then(Value::as_str).unwrap_or_default();
        for instance in resource.get("instances").into_iter().flat_map(Value::children) {
            let key = instance.get("index_key").map(|key| key.to_json(Reveal::No)).unwrap_or_default();
            let deposed = instance
                .get("deposed")
                .and_then(Value::as_str)
                .map(|id| format!(" (deposed {id})"))
                .unwrap_or_default();
            let address = address(text("module"), text("mode"), text("type"), text("name"), &key);
            objects.insert(address + &deposed, instance.get("attributes").cloned().unwrap_or_default());
        }
    }
    for (name, output) in published.get("outputs").and_then(Value::as_map).into_iter().flat_map(Map::iter) {
        objects.insert(
            format!("output.{}", name.text),
            Map::from_iter(output.get("value").map(|value| ("value", value.clone()))),
        );
    }
    Ok(objects)
}

struct Entry {
    name: String,
    address: String,
    /// None for a resource that is not listed, though it still shares its name.
    value: Option<Value>,
}

/// As in Cloudify, the last resource of a name has the bare name. None is lost, as there: each of
/// those that share one is under its address too.
fn by_name(entries: Vec<Entry>) -> Map {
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

fn resource_entry(resource: Json) -> Entry {
    let text = |name: &str| resource[name].as_str().unwrap_or_default().to_owned();
    let (name, kind, address) = (text("name"), text("type"), address_in_state(&resource, &Json::Null));

    let mut value = Value::from(resource);
    for instance in value.get_mut("instances").into_iter().flat_map(Value::children_mut) {
        let paths = instance.get("sensitive_attributes").cloned().unwrap_or_default();
        // A provider's private data is opaque, and may hold anything.
        instance.get_mut("private").into_iter().for_each(|private| private.secret = true);
        let Some(attributes) = instance.get_mut("attributes") else { continue };
        paths.children().for_each(|path| mark_path(attributes, path.as_list().unwrap_or_default()));
        mark_by_name(attributes, &kind);
    }
    Entry { name, address, value: Some(value) }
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

fn mark_by_name(attributes: &mut Value, resource_type: &str) {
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

fn drift_entry(ResourceChange { address, name, change }: ResourceChange, secrets: &Secrets) -> Entry {
    let address = secrets.redact(&address);
    let actions = change["actions"].as_array().into_iter().flatten();
    if actions.into_iter().all(|action| action == "no-op" || action == "read") {
        return Entry { name, address, value: None };
    }
    let mut change = Value::from(change);
    for (side, marks) in [("before", "before_sensitive"), ("after", "after_sensitive")] {
        let marks = change.get(marks).cloned().unwrap_or_default();
        if let Some(values) = change.get_mut(side) {
            mark_like(values, &marks);
            secrets.mark(values);
        }
    }
    Entry { name, address, value: Some(change) }
}

/// `marks` has the shape of `value`, with `true` where that is sensitive.
fn mark_like(value: &mut Value, marks: &Value) {
    match &marks.data {
        Data::Bool(true) => value.secret = !value.is_null(),
        Data::List(marks) => value.children_mut().zip(marks).for_each(|(item, marks)| mark_like(item, marks)),
        Data::Map(marks) => {
            for (key, marks) in marks.iter() {
                value.get_mut(&key.text).into_iter().for_each(|entry| mark_like(entry, marks));
            }
        }
        _ => {}
    }
}
