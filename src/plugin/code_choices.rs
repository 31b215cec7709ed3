//! Which values of a node or a workflow choose the code that runs, or what it runs with.
//!
//! Whatever is not known to be harmless counts, so a new property needs no entry here to be safe.

use indexmap::{IndexMap, IndexSet};

use super::terraform::MODULE_TYPE;
use crate::blueprint::{Node, Topology};
use crate::model::{Reveal, Value};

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

/// Returns them by their paths. One that reads another node comes with all that this node is given, directly or not.
/// That does not hold for what is only data to a script, or no Module that a script reads could be changed.
pub fn code_choices(topology: &Topology, node: &Node) -> IndexMap<String, Value> {
    let with_what_it_reads = |(place, value): (String, Value)| {
        let is_data = node.all_operations().any(|(name, own)| {
            let input = place.strip_prefix(name).and_then(|rest| rest.strip_prefix('.'));
            own.is_script && input.is_some_and(|input| !["script_path", "process"].contains(&input))
        });
        let mut read: IndexSet<&String> = IndexSet::new();
        if !is_data && reads_an_attribute(&value) {
            let named = |id: &&String| value.to_json(Reveal::Yes).to_string().contains(&format!("\"{id}\""));
            read.extend(node.reads_from.iter().filter(named));
            read.extend(
                ["SELF", "SOURCE", "TARGET"]
                    .map(str::to_owned)
                    .iter()
                    .any(|word| named(&word))
                    .then_some(&node.id),
            );
        }
        let (mut values, mut next) = (vec![value], 0);
        while let Some(id) = read.get_index(next) {
            let Some(other) = topology.nodes.get(*id) else { break };
            values.extend(other.values().cloned());
            read.extend(
                other.reads_from.iter().chain(other.relationships.iter().map(|link| &link.target_id)),
            );
            next += 1;
        }
        (place, Value::from(values))
    };
    written_choices(node).into_iter().map(with_what_it_reads).collect()
}

/// The first setting that says what is fetched and run, and that reads a label, a secret or a capability.
pub fn source_from_outside(topology: &Topology, node: &Node) -> Option<String> {
    let own = super::abilities(node);
    let is_fetched = |place: &str| {
        own.is_engine
            || (own.has_a_deployment && place == "resource_config")
            || ["resource_config.source", "resource_config.files"]
                .iter()
                .any(|start| place.starts_with(start))
            || [".script_path", ".source", ".source_path"].iter().any(|end| place.ends_with(end))
    };
    // An operation's default inputs read its own node, and so would bring in all of that node's secrets.
    let of_properties =
        code_choices(topology, node).into_iter().filter(|(place, _)| place.starts_with("resource_config"));
    let mut choices = of_properties.chain(written_choices(node));
    choices.find(|(place, value)| is_fetched(place) && reads_outside(value)).map(|(place, _)| place)
}

/// A login, an environment and a child's inputs do not say where code comes from.
fn reads_outside(value: &Value) -> bool {
    const PASSED_OVER: [&str; 7] =
        ["username", "password", "token", "ssh_key", "known_hosts", "environment_variables", "deployment"];
    let Some(entries) = value.as_map() else { return value.children().any(reads_outside) };
    entries.iter().filter(|(key, _)| !PASSED_OVER.contains(&key.text.as_str())).any(|(key, inner)| {
        ["get_label", "get_secret"].contains(&key.text.as_str())
            || key.text.ends_with("_capability")
            || reads_outside(inner)
    })
}

fn reads_an_attribute(value: &Value) -> bool {
    value.as_map().is_some_and(|map| map.names().any(|name| name.starts_with("get_attribute")))
        || value.children().any(reads_an_attribute)
}

/// A Module's variables are left out, and so are properties that only a script reads. A script's inputs count,
/// because they become its environment.
fn written_choices(node: &Node) -> IndexMap<String, Value> {
    let operations = || node.all_operations();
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
        let inputs = operation
            .inputs
            .iter()
            .filter(|(key, _)| operation.runs_foreign_code() || key.text != "variables");
        for (key, value) in inputs {
            of_operations.entry(format!("{name}.{}", key.text)).or_default().push(value.clone());
        }
    }
    choices.extend(of_operations.into_iter().map(|(place, values)| (place, values.into())));
    choices
}
