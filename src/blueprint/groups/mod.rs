//! The `groups` section, and the `policies` that scale groups.

mod membership;
mod monitoring;

use indexmap::{IndexMap, IndexSet};

use super::reader::Record;
use super::scaling;
use super::schema::DataTypes;
use super::topology::{Group, ScalingGroup, Topology};
use crate::model::{Error, Value};
use monitoring::Monitoring;

const SCALING_POLICY: &str = "cloudify.policies.scaling";

/// Adds the groups to a topology that has its nodes.
pub fn read(document: &Record, data_types: &DataTypes, topology: &mut Topology) {
    let monitoring = Monitoring::read(document, data_types);
    let entries = document.entries("groups");
    let groups = entries.iter().map(|(name, _)| name.text.as_str());
    let known: IndexSet<&str> = topology.nodes.keys().map(String::as_str).chain(groups).collect();
    for (name, value) in &entries {
        let group = document.reader.definition("group", name, value, &["members", "policies"]);
        let mut members = names(&group, "members", &known, "nodes and groups");
        if let Some(node) = topology.nodes.get(&name.text) {
            group.problem(
                Error::new(format!("`{}` names both a group and a node", name.text))
                    .at(group.span, "the group")
                    .at(node.span.as_ref(), "the node")
                    .help("rename one of them"),
            );
            members.clear();
        }
        if monitoring.check_policies(&group) {
            let what = format!("monitoring policies, which {} has", group.what);
            topology.for_a_manager.push((what, group.key_span("policies").cloned()));
        }
        topology.groups.insert(name.text.clone(), Group { members, span: name.span.clone() });
    }
    let scaling_groups = read_policies(document, &topology.groups);
    topology.scaling_groups = membership::settle(scaling_groups, topology, document.reader.problems);
}

/// Of two policies for one group, the later wins.
fn read_policies(document: &Record, groups: &IndexMap<String, Group>) -> IndexMap<String, ScalingGroup> {
    let known = groups.keys().map(String::as_str).collect();
    let mut scaled = IndexMap::new();
    for (name, value) in document.entries("policies") {
        let policy = document.reader.definition("policy", name, value, &["type", "targets", "properties"]);
        policy.require("type");
        if let Some(kind) = policy.name("type").filter(|kind| kind.text != SCALING_POLICY) {
            let message = format!("{} cannot have the type `{}`", policy.what, kind.text);
            policy.reader.problems.add_unknown(
                message,
                kind.text,
                kind.span,
                [SCALING_POLICY],
                "policy types",
            );
            continue;
        }
        let scalable = scaling::read(&policy);
        for target in names(&policy, "targets", &known, "groups") {
            let members = groups[&target].members.clone();
            scaled.insert(
                target,
                ScalingGroup { members, scalable: scalable.clone(), span: name.span.clone() },
            );
        }
    }
    scaled
}

/// A list that must name at least one of the `known`. Each counts once.
fn names(owner: &Record, key: &str, known: &IndexSet<&str>, plural: &str) -> Vec<String> {
    owner.require(key);
    if owner.get(key).and_then(Value::as_list).is_some_and(<[Value]>::is_empty) {
        owner.problem(
            Error::new(format!("{} has no {key}", owner.what)).at(owner.key_span(key), "list at least one"),
        );
    }
    let mut names = IndexSet::new();
    for item in owner.list(key) {
        match item.as_str() {
            Some(name) if known.contains(name) => _ = names.insert(name),
            Some(name) => {
                let message = format!("{} lists `{name}`, which is not one of the {plural}", owner.what);
                owner.reader.problems.add_unknown(
                    message,
                    name,
                    item.span.as_ref(),
                    known.iter().copied(),
                    plural,
                );
            }
            None => owner.reader.wrong_shape(item, &format!("each of the {key} of {}", owner.what), "text"),
        }
    }
    names.into_iter().map(String::from).collect()
}
