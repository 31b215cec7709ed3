//! A Module's `outputs` and `resources` as they will be once a plan is applied. What it does not tell is unknown.

use std::collections::{HashMap, HashSet};
use std::io::{Cursor, Read};

use super::marks::fill_unknown;
use crate::model::{Data, Map, Reveal, Value};
use crate::plugin::terraform::state::address;

/// `document` is the plan, whole and marked. `now` are the outputs as they are published.
pub fn foreseen_outputs(document: &Value, now: Option<&Value>, may_hold_sets: bool) -> Map {
    let declared = at(document, &["configuration", "root_module", "outputs"]).and_then(Value::as_map);
    let entry = |name: &str| {
        // A plan that is partial or has targets leaves some out.
        let Some(change) = at(document, &["output_changes", name]).filter(|change| !does(change, "delete"))
        else {
            return Value::unknown();
        };
        let value = after(change, may_hold_sets);
        match now.and_then(|now| now.get(name)).filter(|now| now.get("value") == Some(&value)) {
            Some(same) if same.holds_secret() || !value.holds_secret() => same.clone(),
            _ => Map::from_iter([
                ("sensitive", Value::unknown()),
                ("type", Value::unknown()),
                ("value", value),
            ])
            .into(),
        }
    };
    declared.into_iter().flat_map(Map::names).map(|name| (name, entry(name))).collect()
}

/// `now` are the resources as they are published, which is by name, and by address where names are shared.
pub fn foreseen_resources(document: &Value, now: &Map) -> Map {
    let mut planned: HashMap<String, &Value> = HashMap::new();
    let mut regrouped = HashSet::new();
    for resource in document.get("resource_changes").into_iter().flat_map(Value::children) {
        let Some(change) = resource.get("change") else { continue };
        let is_in_place = (does(change, "create") == does(change, "delete")) && !does(change, "forget");
        let is_new_here = ["previous_address", "deposed"].iter().any(|key| resource.get(key).is_some())
            || change.get("importing").is_some();
        if !is_in_place || is_new_here || does(change, "read") {
            regrouped
                .extend([text(resource, "name").to_owned(), address_of(resource, "module_address", None)]);
        }
        planned.insert(address_of(resource, "module_address", resource.get("index")), change);
    }
    let mut read = HashMap::new();
    at(document, &["prior_state", "values", "root_module"])
        .into_iter()
        .for_each(|root| add_data(root, &mut read));

    let mut resources = now.clone();
    for resource in resources.values_mut() {
        let holder = resource.clone();
        for instance in resource.get_mut("instances").into_iter().flat_map(Value::children_mut) {
            let own = address_of(&holder, "module", instance.get("index_key"));
            match (planned.get(&own), read.get(own.as_str())) {
                (Some(change), _) => foresee(instance, change.get("before"), &after(change, true)),
                (None, Some(values)) => foresee(instance, Some(values), values),
                (None, None) => *instance = Value::unknown(),
            }
        }
        if regrouped.contains(&address_of(&holder, "module", None)) {
            *resource = Value::unknown();
        }
    }
    // A data source that is read for the first time is in no list of changes.
    let new_data = read.keys().map(|address| crate::model::without_keys(address));
    let new_data = new_data.filter_map(|address| Some(address.rsplit_once('.')?.1.to_owned()));
    regrouped.extend(new_data.filter(|name| !now.contains(name)));
    resources.extend(regrouped.into_iter().map(|name| (name, Value::unknown())));
    resources
}

/// A plan and a state spell some values differently, and the plan has also refreshed them. So a planned
/// value counts only where both agree on the old one.
fn foresee(instance: &mut Value, before: Option<&Value>, after: &Value) {
    let Some(Data::Map(attributes)) = instance.get_mut("attributes").map(|all| &mut all.data) else { return };
    for name in attributes.names().map(str::to_owned).collect::<Vec<_>>() {
        let (old, new) = (before.and_then(|before| before.get(&name)), after.get(&name));
        let Some(stored) = attributes.get_mut(&name) else { continue };
        // A state wraps a value of no fixed type, unless that is null.
        let is_as_stored = old.is_some() && (old == Some(stored) || old == stored.get("value"));
        *stored = match new {
            Some(_) if is_as_stored && old == new => continue,
            Some(new) if old == Some(stored) && !stored.is_null() => {
                new.clone().with_mark(stored.highest_mark())
            }
            _ => Value::unknown(),
        };
    }
}

/// Adds the values of each data source that the plan has read, by its address.
fn add_data<'a>(module: &'a Value, read: &mut HashMap<&'a str, &'a Value>) {
    let all = |name| module.get(name).into_iter().flat_map(Value::children);
    let data = all("resources").filter(|resource| text(resource, "mode") == "data");
    read.extend(data.filter_map(|data| Some((text(data, "address"), data.get("values")?))));
    all("child_modules").for_each(|child| add_data(child, read));
}

fn after(change: &Value, may_hold_sets: bool) -> Value {
    let mut after = change.get("after").cloned().unwrap_or_default();
    fill_unknown(&mut after, change.get("after_unknown").unwrap_or(&Value::null()));
    if may_hold_sets {
        forget_order(&mut after);
    }
    after
}

/// The JSON form writes a set as a list. Until all of its members are known, none has a known place in it.
fn forget_order(value: &mut Value) {
    let is_open = value.as_list().is_some_and(|items| items.len() > 1) && !value.is_known();
    value
        .children_mut()
        .for_each(|child| if is_open { *child = Value::unknown() } else { forget_order(child) });
}

/// Only the engine's own plan file has the types of outputs that are partly unknown. An encrypted one tells nothing.
pub fn may_hold_sets(plan_file: &[u8]) -> bool {
    const SET_TYPE: &[u8] = br#"["set","#;
    let changes = || {
        let mut content = Vec::new();
        zip::ZipArchive::new(Cursor::new(plan_file))
            .ok()?
            .by_name("tfplan")
            .ok()?
            .read_to_end(&mut content)
            .ok()?;
        Some(content)
    };
    changes().is_none_or(|content| content.windows(SET_TYPE.len()).any(|window| window == SET_TYPE))
}

fn does(change: &Value, action: &str) -> bool {
    change.get("actions").into_iter().flat_map(Value::children).any(|own| own.as_str() == Some(action))
}

/// A plan and a state have other names for the `module` of a resource.
fn address_of(resource: &Value, module: &str, key: Option<&Value>) -> String {
    let [module, mode, kind, name] = [module, "mode", "type", "name"].map(|part| text(resource, part));
    address(module, mode, kind, name, &key.map(|key| key.to_json(Reveal::Yes)).unwrap_or_default())
}

fn text<'a>(holder: &'a Value, name: &str) -> &'a str {
    holder.get(name).and_then(Value::as_str).unwrap_or_default()
}

fn at<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |at, key| at.get(key))
}
