//! Takes what is compared out of the engine's state, plan and log. It shares no code with kedge's own readers.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use fancy_regex::Regex;
use serde_json::{Map, Value as Json, json};

pub const TOTALS: [&str; 6] = ["add", "change", "destroy", "move", "import", "forget"];

static COMPLETED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.+?)(?: \(deposed[^)]*\))?: (Creation|Modifications|Destruction) complete").unwrap()
});

pub fn parse(text: &str) -> Json {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

/// The engine leaves out a list that is empty.
pub fn items(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

pub fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

/// Every instance of a state's resources, by its address.
pub fn instances<'a>(resources: impl Iterator<Item = &'a Json>) -> Json {
    let mut all = Map::new();
    for resource in resources {
        let parts = ["module", "mode", "type", "name"].map(|key| resource[key].as_str());
        let parts: Vec<&str> = parts.into_iter().flatten().filter(|part| *part != "managed").collect();
        for instance in items(&resource["instances"]) {
            let mut instance = instance.as_object().unwrap().clone();
            let key = instance.remove("index_key").map_or(String::new(), |key| format!("[{key}]"));
            let deposed = instance.remove("deposed").map_or("", |_| " (deposed)");
            instance.entry("provider").or_insert(resource["provider"].clone());
            // The engine lists these in no fixed order.
            if let Some(Json::Array(paths)) = instance.get_mut("sensitive_attributes") {
                paths.sort_by_key(Json::to_string);
            }
            all.insert(format!("{}{key}{deposed}", parts.join(".")), instance.into());
        }
    }
    all.into()
}

/// A state has no entry for an output that is null, and leaves out `sensitive` if that is false.
pub fn outputs(outputs: &Json) -> Json {
    let output = |output: &Json| json!({"value": output["value"], "type": output["type"], "sensitive": output["sensitive"] == true});
    entries(outputs)
        .filter(|(_, entry)| !entry["value"].is_null())
        .map(|(name, entry)| (name.clone(), output(entry)))
        .collect()
}

/// What the engine's log says was done. Only this tells a resource that was forgotten from one that was destroyed.
pub fn completed<'a>(lines: impl Iterator<Item = &'a str>) -> Json {
    let found = lines.filter_map(|line| COMPLETED.captures(line).unwrap());
    let mut done: Vec<String> = found.map(|parts| format!("{}: {}", &parts[1], &parts[2])).collect();
    done.sort();
    // When a deposed and a current object are destroyed at once, the engine may log only one of the two.
    done.dedup();
    done.into()
}

fn has_action(change: &Json, action: &str) -> bool {
    items(&change["change"]["actions"]).any(|each| each == action)
}

fn is_idle(change: &Json) -> bool {
    has_action(change, "no-op")
        && change["previous_address"].is_null()
        && change["change"]["importing"].is_null()
}

/// All that a plan would do, or null if it would only read.
pub fn planned(plan: &Json) -> Json {
    let changes: Vec<&Json> = items(&plan["resource_changes"]).filter(|change| !is_idle(change)).collect();
    let outputs: Map<String, Json> = entries(&plan["output_changes"])
        .map(|(name, change)| (name.clone(), change["actions"].clone()))
        .filter(|(_, actions)| actions[0] != "no-op")
        .collect();
    let invoked: BTreeSet<&str> =
        items(&plan["action_invocations"]).map(|action| action["address"].as_str().unwrap()).collect();
    if outputs.is_empty() && invoked.is_empty() && changes.iter().all(|change| change["mode"] != "managed") {
        return Json::Null;
    }
    let resource = |change: &&Json| {
        json!({
            "address": change["address"],
            "deposed": !change["deposed"].is_null(),
            "from": change["previous_address"],
            "actions": change["change"]["actions"],
            "importing": change["change"]["importing"],
            "reason": change["action_reason"],
        })
    };
    json!({"resources": changes.iter().map(resource).collect::<Json>(), "outputs": outputs, "invoked": invoked})
}

pub fn totals(plan: &Json) -> Json {
    let counts = |total: &str, change: &Json| match total {
        "add" => has_action(change, "create"),
        "change" => has_action(change, "update"),
        "destroy" => has_action(change, "delete"),
        "move" => !change["previous_address"].is_null(),
        "import" => !change["change"]["importing"].is_null(),
        _ => has_action(change, total),
    };
    let count = |total| items(&plan["resource_changes"]).filter(|change| counts(total, change)).count();
    TOTALS.into_iter().map(|total| (total, count(total))).collect()
}

/// The actions that a plan has for managed resources, by address.
pub fn drift(plan: &Json) -> Map<String, Json> {
    items(&plan["resource_changes"])
        .filter(|change| change["mode"] == "managed" && !has_action(change, "no-op"))
        .map(|change| (change["address"].as_str().unwrap().to_owned(), change["change"]["actions"].clone()))
        .collect()
}

pub fn has_failed_check(plan: &Json) -> bool {
    items(&plan["checks"]).any(|check| check["status"] == "fail" || check["status"] == "error")
}
