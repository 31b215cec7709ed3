//! Which values of a node or a workflow choose the code that runs, or what it runs with.
//!
//! Whatever is not known to be harmless counts, so a new property needs no entry here to be safe.

use indexmap::IndexMap;

use super::terraform::MODULE_TYPE;
use crate::blueprint::Node;
use crate::model::Value;

const HARMLESS_PARAMETERS: [&str; 25] = [
    "abort_started",
    "allow_reinstall",
    "check_status",
    "delta",
    "destroy_previous",
    "diagnose_value",
    "exclude_instances",
    "force",
    "force_reinstall",
    "full_rollback",
    "ignore_failure",
    "include_instances",
    "node_ids",
    "node_instance_id",
    "node_instance_ids",
    "operation",
    "remediate",
    "resource_address",
    "resource_id",
    "rollback_if_failed",
    "run_by_dependency_order",
    "scalable_entity_name",
    "scale_compute",
    "type_names",
    "variables",
];

pub fn chooses_no_code(parameter: &str) -> bool {
    HARMLESS_PARAMETERS.contains(&parameter)
}

/// Returns them by their paths. A Module's variables are left out, and so are properties that only a script reads.
/// A script's inputs count, because they become its environment.
pub fn code_choices(node: &Node) -> IndexMap<String, Value> {
    let links = node.relationships.iter();
    let operations = || {
        let of_links =
            links.clone().flat_map(|own| own.source_operations.iter().chain(&own.target_operations));
        node.operations.iter().chain(of_links)
    };
    let is_built_in = operations().any(|(_, own)| !own.is_script && !own.implementation.is_empty());
    let (mut choices, is_module) = (IndexMap::new(), node.is_a(MODULE_TYPE));
    for (name, value) in node.properties.iter().filter(|(name, _)| is_built_in || name.text == "worker_tag") {
        match value.as_map().filter(|_| is_module && name.text == "resource_config") {
            Some(config) => choices.extend(
                (config.iter().filter(|(key, _)| key.text != "variables"))
                    .map(|(key, value)| (format!("resource_config.{}", key.text), value.clone())),
            ),
            None => _ = choices.insert(name.text.clone(), value.clone()),
        }
    }
    // Two relationships may have an operation of the same name.
    let mut of_operations = IndexMap::<String, Vec<Value>>::new();
    for (name, operation) in operations() {
        let inputs =
            operation.inputs.iter().filter(|(key, _)| operation.is_script || key.text != "variables");
        for (key, value) in inputs {
            of_operations.entry(format!("{name}.{}", key.text)).or_default().push(value.clone());
        }
    }
    choices.extend(of_operations.into_iter().map(|(place, values)| (place, values.into())));
    choices
}
