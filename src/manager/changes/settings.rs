//! The settings that a change gives other values. Many show in no engine's plan, such as a lifted `protect`.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::json;

use super::spec::PreparedChange;
use crate::blueprint::{Call, Node, Operation, Operations, Output};
use crate::executor::Deployment;
use crate::model::{Difference, Map, Secrets, Value, exact_differences};
use crate::store::{ChangedSetting, PlannedNode, SettingKind};

/// The settings that stop a run, or that decide what a plan or a check looks at and what it hides.
const GUARDS: [&str; 18] = [
    "protect",
    "plan_separately",
    "ignore_drift",
    "targets",
    "skip_refresh",
    "flags_override",
    "tflint_config",
    "tfsec_config",
    "opa_config",
    "check_drift",
    "check_status",
    "default_schedules",
    "availability_rules",
    "obfuscate_sensitive",
    "skip_state_storage",
    "log_stdout",
    "sha256",
    "known_hosts",
];

/// Lists the settings that `prepared` changes. `planned` tells which variables are no secret.
pub(super) fn changed(
    current: &Deployment,
    prepared: &PreparedChange,
    planned: &[PlannedNode],
) -> Vec<ChangedSetting> {
    let (new, mut found) = (&*prepared.deployment, Vec::new());
    let mut secrets = Secrets::default();
    [current, new]
        .iter()
        .flat_map(|side| side.topology.inputs.values())
        .for_each(|input| secrets.learn(input));
    let mut compare = |node_id: Option<&String>, sides: [Map; 2]| {
        let previews =
            planned.iter().filter(|node| Some(&node.node_id) == node_id).flat_map(PlannedNode::previews);
        let plain: HashSet<&String> = previews.flat_map(|preview| &preview.plain_variables).collect();
        let [before, after] = sides.map(|side| {
            let mut side = Value::from(side);
            hide_variables(&mut side, &plain);
            side
        });
        found.extend(exact_differences(&before, &after).into_iter().map(|mut difference| {
            [&mut difference.before, &mut difference.after].into_iter().for_each(|side| secrets.mark(side));
            ChangedSetting { node_id: node_id.cloned(), kind: kind_of(&difference.path), difference }
        }));
    };

    // With the same files and inputs, only a newer kedge's types can differ, and that is nobody's change.
    let is_redefined = current.stored.blueprint_id != new.stored.blueprint_id
        || current.stored.details.archive != new.stored.details.archive
        || current.topology.inputs != new.topology.inputs;
    if is_redefined {
        for node in new.topology.nodes.values().filter(|node| !node.is_removed) {
            // A Module that is renamed keeps its instance.
            let instances = new.instances_of(&node.id).iter().map(|position| &new.instances[*position]);
            let former = instances
                .filter_map(|instance| current.instance(&instance.id))
                .map(|old| &old.node_id)
                .next();
            if let Some(old) = current.topology.nodes.get(former.unwrap_or(&node.id)) {
                compare(Some(&node.id), [old, node].map(of_node));
            }
        }
        compare(None, [current, new].map(of_deployment));
    }
    // A workflow's parameters reach an operation as inputs, as the source and the variables of a reload do.
    let mut seen = HashSet::new();
    for call in prepared.graph.calls().filter(|call| call.link.is_none()) {
        let node = &new.topology.nodes[&new.instances[call.instance].node_id];
        if let Some(declared) =
            node.operations.get(&call.name).filter(|_| seen.insert((&node.id, &call.name)))
        {
            let mut sides = [declared, &call.operation].map(|operation| operation.inputs.clone());
            // Compared with an empty map, each entry gets a line of its own.
            for (name, _) in call.operation.inputs.iter().filter(|(_, value)| value.as_map().is_some()) {
                if sides[0].get(&name.text).is_none_or(Value::is_null) {
                    sides[0].insert(name.clone(), Map::new());
                }
            }
            compare(Some(&node.id), sides);
        }
    }

    let inputs = prepared.merged.iter().flat_map(|merged| &merged.inputs);
    let repeats_an_input = |Difference { before, after, .. }: &Difference| {
        inputs.clone().any(|input| (&input.before, &input.after) == (before, after))
    };
    found.retain(|setting| setting.kind != SettingKind::Variable || !repeats_an_input(&setting.difference));
    found
}

fn kind_of(path: &str) -> SettingKind {
    // What follows one of these is a name that the user has chosen.
    let kind = |step: &str| match step {
        "variables" => Some(SettingKind::Variable),
        "environment_variables" | "outputs" | "capabilities" | "labels" | "nodes" => Some(SettingKind::Other),
        _ => GUARDS.contains(&step).then_some(SettingKind::Guard),
    };
    path.split(['.', '[']).find_map(kind).unwrap_or(SettingKind::Other)
}

/// Only an engine's plan tells that a variable is not `sensitive`.
fn hide_variables(value: &mut Value, plain: &HashSet<&String>) {
    for (section, prefix) in [("variables", ""), ("environment_variables", "TF_VAR_")] {
        let Some(entries) = value.get_mut(section).filter(|entries| Call::of(entries).is_none()) else {
            continue;
        };
        let names: Vec<String> =
            entries.as_map().into_iter().flat_map(Map::names).map(str::to_owned).collect();
        for name in names {
            let is_doubtful = name.strip_prefix(prefix).is_some_and(|own| !plain.contains(&own.to_owned()));
            if let Some(entry) =
                entries.get_mut(&name).filter(|entry| is_doubtful && Call::of(entry).is_none())
            {
                entry.secret |= !entry.is_null();
            }
        }
    }
    value.children_mut().for_each(|child| hide_variables(child, plain));
}

fn of_node(node: &Node) -> Map {
    let relationships = node.relationships.iter().map(|link| {
        let parts = [
            ("properties", link.properties.clone()),
            ("source_interfaces", of_operations(&link.source_operations)),
            ("target_interfaces", of_operations(&link.target_operations)),
        ];
        (
            format!("{}.{}", link.target_id, link.type_name()),
            map(parts.into_iter().filter(|part| !part.1.is_empty())),
        )
    });
    let mut settings = node.properties.clone();
    let template: [(&str, Value); 4] = [
        ("node_type", node.type_name().into()),
        ("interfaces", of_operations(&node.operations).into()),
        ("relationships", map(relationships).into()),
        ("scalable", node.scalable.clone().into()),
    ];
    for (name, value) in template {
        let name = if settings.contains(name) { format!("{name} of the template") } else { name.to_owned() };
        settings.insert(name.as_str(), value);
    }
    settings
}

fn of_operations(operations: &Operations) -> Map {
    let of_one = |operation: &Operation| {
        let Operation { implementation, max_retries, retry_interval, timeout, timeout_recoverable, .. } =
            operation;
        let limits = [
            ("max_retries", json!(max_retries)),
            ("retry_interval", json!(retry_interval)),
            ("timeout", json!(timeout)),
            ("timeout_recoverable", json!(timeout_recoverable)),
        ];
        let mut settings = map([("implementation", implementation.as_str())]);
        settings.insert("inputs", operation.inputs.clone());
        // Either may be the text of a script.
        settings.values_mut().for_each(Value::restrict);
        settings.extend(operation.package.as_ref().map(|own| ("plugin", Value::from(own.id()))));
        settings.extend(map(limits.into_iter().filter(|(_, limit)| !limit.is_null())));
        settings
    };
    map(operations.iter().map(|(name, operation)| (name, of_one(operation))))
}

/// All but the nodes' own settings. A node that is added or removed is only named.
fn of_deployment(Deployment { stored, topology, .. }: &Deployment) -> Map {
    let nodes = topology.nodes.values().filter(|node| !node.is_removed).map(|node| (&node.id, true));
    let values =
        |all: &IndexMap<String, Output>| map(all.iter().map(|(name, own)| (name, own.value.clone())));
    let settings = &topology.deployment_settings;
    let schedules = settings
        .default_schedules
        .names()
        .map(|name| (name, settings.written_schedule(name).unwrap_or_default()));
    let workflows = topology.workflows.iter().map(|(name, workflow)| {
        let defaults =
            workflow.parameters.iter().filter_map(|(name, own)| Some((name, own.default.clone()?)));
        let parts: [(&str, Value); 3] = [
            ("mapping", workflow.mapping.as_str().into()),
            ("parameters", map(defaults).into()),
            ("availability_rules", workflow.availability_rules.clone().unwrap_or_default()),
        ];
        (name, map(parts))
    });
    let mut labels: Vec<String> =
        stored.details.labels.iter().map(|(key, value)| format!("{key}:{value}")).collect();
    labels.sort();
    let parts: [(&str, Value); 10] = [
        ("nodes", map(nodes).into()),
        ("outputs", values(&topology.outputs).into()),
        ("capabilities", values(&topology.capabilities).into()),
        ("default_schedules", map(schedules).into()),
        ("workflows", map(workflows).into()),
        ("labels", json!(labels).into()),
        ("display_name", stored.details.display_name.as_str().into()),
        ("groups", map(topology.groups.iter().map(|(name, group)| (name, json!(group.members)))).into()),
        (
            "policies",
            map(topology.scaling_groups.iter().map(|(name, group)| (name, group.scalable.clone()))).into(),
        ),
        ("resource_tags", topology.resource_tags.clone().into()),
    ];
    map(parts)
}

fn map(entries: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Value>)>) -> Map {
    let mut map = Map::new();
    entries.into_iter().for_each(|(name, value)| map.insert(name.as_ref(), value));
    map
}
