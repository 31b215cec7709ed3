//! Turns a state and a plan into runtime properties, in Cloudify's shapes and with secrets marked.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value as Json;

use crate::model::{Context, Data, Map, Result, Secrets, Value, from_deep_json};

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

    let mut sensitive = Vec::new();
    outputs.values().chain([&resources]).for_each(|value| collect_secrets(value, &mut sensitive));
    let sensitive = Value::from(sensitive);
    // The marks are incomplete: a resource may repeat a sensitive argument in an unmarked attribute.
    let mut secrets = given.clone();
    secrets.learn(&sensitive);
    for instance in
        resources.children_mut().filter_map(|entry| entry.get_mut("instances")).flat_map(Value::children_mut)
    {
        instance.get_mut("attributes").into_iter().for_each(|attributes| secrets.mark(attributes));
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
    let (kind, mut value) = (field("type"), Value { secret: sensitive, ..field("value") });
    given.mark(&mut value);
    Map::from_iter([("sensitive", sensitive.into()), ("type", kind), ("value", value)]).into()
}

fn resource_entry(resource: Json) -> Entry {
    let text = |name: &str| resource[name].as_str().unwrap_or_default().to_owned();
    let (name, kind) = (text("name"), text("type"));
    let mode = if resource["mode"] == "data" { "data" } else { "" };
    let parts = [&text("module"), mode, &kind, &name];
    let address = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");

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
            || (resource_type == "random_password" && ["result", "bcrypt_hash"].contains(&name))
    };
    let marks: Vec<bool> = map.names().map(is_sensitive).collect();
    for (value, sensitive) in map.values_mut().zip(marks) {
        value.secret |= sensitive && value.as_str().is_some_and(|text| !text.is_empty());
    }
}

fn drift_entry(ResourceChange { address, name, change }: ResourceChange, secrets: &Secrets) -> Entry {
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

fn collect_secrets(value: &Value, found: &mut Vec<Value>) {
    if value.secret {
        found.push(value.clone());
    } else {
        value.children().for_each(|child| collect_secrets(child, found));
    }
}
