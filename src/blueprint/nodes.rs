//! The `node_templates` section: each node and its relationships, completed from their types.

use indexmap::IndexMap;

use super::interfaces::read_operations;
use super::order::LIFECYCLE;
use super::plugins::Plugins;
use super::reader::Record;
use super::scaling;
use super::schema::{Fitting, expect_types};
use super::topology::{Node, Relationship};
use super::types::{Type, Types};
use super::version::Version;
use crate::model::{Error, Map, Value};

const NODE_KEYS: [&str; 6] =
    ["type", "properties", "interfaces", "relationships", "instances", "capabilities"];
const RELATIONSHIP_KEYS: [&str; 5] =
    ["type", "target", "properties", "source_interfaces", "target_interfaces"];

/// A node whose type is wrong is kept, with no hierarchy, so that references to it are not errors too.
pub fn read(document: &Record, types: &Types, plugins: &Plugins) -> IndexMap<String, Node> {
    let Some(all) = document.map("node_templates") else { return IndexMap::new() };
    let mut nodes = IndexMap::with_capacity(all.len());
    for (name, value) in document.entries("node_templates") {
        let template = document.reader.definition("node", name, value, &NODE_KEYS);
        let of_type = types.nodes.type_of(&template);
        let links = template.list("relationships");
        let relationships: Vec<_> =
            links.iter().filter_map(|link| read_relationship(link, &template, all, types, plugins)).collect();
        let lifecycle = template.get("interfaces").and_then(|all| all.get(LIFECYCLE)?.as_map());
        let node = Node {
            id: name.text.clone(),
            type_hierarchy: hierarchy(of_type),
            properties: read_properties(&template, of_type, types),
            operations: read_operations(&template, "interfaces", of_type, plugins),
            is_sound: of_type.is_some()
                && relationships.iter().filter(|link| !link.type_hierarchy.is_empty()).count() == links.len(),
            relationships,
            is_removed: false,
            archive: None,
            lifecycle_listed: lifecycle.into_iter().flat_map(Map::names).map(String::from).collect(),
            reads_from: Vec::new(),
            scalable: read_scalable(&template),
            span: name.span.clone(),
        };
        nodes.insert(name.text.clone(), node);
    }
    nodes
}

fn hierarchy(of_type: Option<&Type>) -> Vec<String> {
    of_type.map(|of_type| of_type.hierarchy.clone()).unwrap_or_default()
}

fn read_properties(owner: &Record, of_type: Option<&Type>, types: &Types) -> Map {
    let given = owner.map("properties");
    let Some(of_type) = of_type else { return given.cloned().unwrap_or_default() };
    let problems = owner.reader.problems;
    let fitting = Fitting { what: &owner.what, data_types: &types.data, problems, partial: false };
    let mut properties = fitting.properties(given, &of_type.properties, owner.span);
    expect_types(&mut properties, &of_type.properties, &types.data);
    properties
}

fn read_relationship(
    value: &Value,
    source: &Record,
    nodes: &Map,
    types: &Types,
    plugins: &Plugins,
) -> Option<Relationship> {
    let link = source.reader.record(value, format!("a relationship of {}", source.what), &RELATIONSHIP_KEYS);
    let of_type = types.relationships.type_of(&link);
    let properties = read_properties(&link, of_type, types);
    let source_operations = read_operations(&link, "source_interfaces", of_type, plugins);
    let target_operations = read_operations(&link, "target_interfaces", of_type, plugins);
    link.require("target");
    let target = link.name("target")?;
    if !nodes.contains(target.text) {
        let message = format!("{} depends on `{}`, which is not defined", source.what, target.text);
        link.reader.problems.add_unknown(message, target.text, target.span, nodes.names(), "nodes");
        return None;
    }
    Some(Relationship {
        type_hierarchy: hierarchy(of_type),
        target_id: target.text.to_owned(),
        properties,
        source_operations,
        target_operations,
        span: target.span.cloned(),
    })
}

/// `instances.deploy` is the older way to write `default_instances`.
fn read_scalable(template: &Record) -> Map {
    template.since(Version::V1_3, "capabilities");
    let capabilities = template.record("capabilities", &["scalable"]);
    let Some(instances) = template.record("instances", &["deploy"]) else {
        let scalable = capabilities.and_then(|all| all.record("scalable", &["properties"]));
        return scalable.map(|scalable| scaling::read(&scalable)).unwrap_or_default();
    };
    if capabilities.is_some() {
        template.problem(
            Error::new(format!("{} has both `instances` and `capabilities`", template.what))
                .at(template.key_span("instances"), "remove this")
                .help("`default_instances` says the same as `instances.deploy`"),
        );
    }
    instances.require("deploy");
    let count = instances.read("deploy", "an integer", |count| count.as_i64().map(|_| count.clone()));
    count.map(|count| (scaling::DEFAULT, count)).into_iter().collect()
}
