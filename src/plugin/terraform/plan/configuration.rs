//! The resources that a plan's configuration declares, in all of its modules.

use indexmap::IndexMap;

use crate::model::{Map, Value};

/// Returns the arguments that each managed resource is written with, by its address without keys.
pub fn declared_resources(document: &Value) -> IndexMap<String, Map> {
    let mut declared = IndexMap::new();
    let root = document.get("configuration").and_then(|all| all.get("root_module"));
    root.into_iter().for_each(|root| add_module("", root, &mut declared));
    declared
}

fn add_module(prefix: &str, module: &Value, declared: &mut IndexMap<String, Map>) {
    for resource in module.get("resources").into_iter().flat_map(Value::children) {
        let text = |name| resource.get(name).and_then(Value::as_str).unwrap_or_default();
        if text("mode") == "managed" {
            let arguments = resource.get("expressions").and_then(Value::as_map).cloned().unwrap_or_default();
            declared.insert(format!("{prefix}{}", text("address")), arguments);
        }
    }
    for (name, call) in module.get("module_calls").and_then(Value::as_map).into_iter().flat_map(Map::iter) {
        let prefix = format!("{prefix}module.{}.", name.text);
        call.get("module").into_iter().for_each(|child| add_module(&prefix, child, declared));
    }
}
