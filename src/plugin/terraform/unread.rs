//! What feeds a source that kedge has not read yet may be for a sensitive variable, and so is masked until then.

use serde_json::json;

use super::confidential::source_of;
use crate::blueprint::{Blueprint, Call, Node, Topology};
use crate::model::{BlobId, Data, Map, Reveal, Value};
use crate::plugin::abilities;
use crate::source::is_relative_path;

/// Identifies, as it is written, the source that an operation of `node` with these `inputs` applies.
pub fn source_id(node: &Node, inputs: &Map) -> Option<BlobId> {
    let config = node.properties.get("resource_config");
    if abilities(node).has_a_deployment {
        return Some(BlobId::of(config?.get("blueprint")?.to_json(Reveal::Yes).to_string().as_bytes()));
    }
    id_in(inputs).or_else(|| id_in(config?.as_map()?))
}

fn id_in(settings: &Map) -> Option<BlobId> {
    let written = |name| settings.get(name).filter(|value| value.is_truthy());
    let parts =
        [written("source").map(|source| source.get("location").unwrap_or(source)), written("source_path")];
    let plain = json!(parts.map(|part| part.map(|part| part.to_json(Reveal::Yes))));
    parts.iter().any(Option::is_some).then(|| BlobId::of(plain.to_string().as_bytes()))
}

/// Returns the Modules and Components whose source is not among `read`, which are pairs of a node and a source.
fn unread_modules<'a>(topology: &'a Topology, read: &[(String, BlobId)]) -> impl Iterator<Item = &'a Node> {
    let is_unread = |node: &&Node| {
        let source = source_id(node, &Map::new());
        source.is_some_and(|source| !read.contains(&(node.id.clone(), source)))
    };
    let has_a_source = |node: &&Node| abilities(node).holds_state || abilities(node).has_a_deployment;
    topology.nodes.values().filter(|node| !node.is_removed).filter(has_a_source).filter(is_unread)
}

/// Marks the `inputs` of `topology` that feed an unread source. Loading a blueprint reads those that it holds.
pub fn mark_undecided_inputs(
    inputs: &mut Map,
    blueprint: &Blueprint,
    topology: &Topology,
    read: &[(String, BlobId)],
) {
    let by_default = std::cell::LazyCell::new(|| blueprint.outline_by_default());
    let is_in_blueprint = |node: &Node| {
        let is_as_in =
            |outline: &Topology| outline.nodes.get(&node.id).and_then(source_of) == source_of(node);
        source_of(node).is_some_and(|(location, _)| is_relative_path(location))
            && (is_as_in(blueprint.outline()) || is_as_in(&by_default))
    };
    let unread = unread_modules(topology, read).filter(|node| !is_in_blueprint(node));
    let unread: Vec<String> = unread.map(|node| node.id.clone()).collect();
    if !unread.is_empty() {
        blueprint.mark_undecided(inputs, &unread);
    }
}

/// Marks the `variables` among a workflow's parameters, at any depth, if they are for an unread source.
pub fn mark_undecided_parameters(parameters: &mut Map, topology: &Topology, read: &[(String, BlobId)]) {
    let is_outside = |node: &Node| source_of(node).is_none_or(|(location, _)| !is_relative_path(location));
    let is_unread = match id_in(parameters) {
        Some(given) => read.iter().all(|(_, source)| *source != given),
        None => unread_modules(topology, read).filter(|node| abilities(node).holds_state).any(is_outside),
    };
    if let Some(variables) = parameters.get_mut("variables").filter(|_| is_unread) {
        mark_outside_calls(variables);
    }
    for value in parameters.values_mut() {
        if let Data::Map(inner) = &mut value.data {
            mark_undecided_parameters(inner, topology, read);
        }
    }
}

/// The arguments of a call are names.
fn mark_outside_calls(value: &mut Value) {
    match &value.data {
        _ if Call::of(value).is_some() => {}
        Data::List(_) | Data::Map(_) => value.children_mut().for_each(mark_outside_calls),
        _ => value.mark_undecided(),
    }
}
