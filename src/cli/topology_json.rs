//! A topology as `blueprints inspect --json` prints it. The keys are listed in `tests/conformance/README.md`.
//!
//! It is written straight from the topology: as a tree of JSON values it would be many times the size.

mod lazy;

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value as Json, json};

use self::lazy::{Entries, Items, object};
use crate::blueprint::{Node, Operations, Output, Parameter, Relationship, Topology, Workflow};
use crate::cli::output;
use crate::model::{Map, Result, Reveal, Value};

pub fn print(topology: &Topology, output: &output::Output) -> Result<()> {
    let writer = Writer { reveal: output.reveal, counts: Counts::of(topology)? };
    if output.json {
        output::print_with(|out| Ok(serde_json::to_writer(out, &writer.topology(topology))?));
    } else {
        output.object(json!(writer.topology(topology)));
    }
    Ok(())
}

/// Totals over the whole deployment.
struct Counts {
    /// By the node's place: its instances, and the links of each of its relationships.
    nodes: Vec<(usize, Vec<usize>)>,
    groups: HashMap<String, usize>,
}

impl Counts {
    fn of(topology: &Topology) -> Result<Self> {
        let nodes = topology.nodes.values().map(|node| (0, vec![0; node.relationships.len()])).collect();
        let mut counts = Self { nodes, groups: HashMap::new() };
        for instance in topology.instances()? {
            if let Some(place) = topology.nodes.get_index_of(&instance.node_id) {
                let (instances, links) = &mut counts.nodes[place];
                *instances += 1;
                instance.links.iter().for_each(|(relationship, _)| links[*relationship] += 1);
            }
            for (group, number) in instance.groups {
                let count = counts.groups.entry(group).or_default();
                *count = (number + 1).max(*count);
            }
        }
        Ok(counts)
    }
}

struct Writer {
    reveal: Reveal,
    counts: Counts,
}

impl Writer {
    fn topology(&self, topology: &Topology) -> impl Serialize {
        let settings = &topology.deployment_settings;
        let scaling_groups = topology.scaling_groups.iter().map(|(name, group)| {
            let group = object! {
                members: &group.members,
                properties: self.scalable(&group.scalable),
                instance_count: self.counts.groups.get(name).copied().unwrap_or(0),
            };
            (name, group)
        });
        object! {
            description: &topology.description,
            inputs: topology.inputs.plain(self.reveal),
            nodes: Items(topology.nodes.values().enumerate().map(|(place, node)| self.node(place, node))),
            outputs: each(&topology.outputs, |output| self.output(output)),
            capabilities: each(&topology.capabilities, |output| self.output(output)),
            workflows: each(&topology.workflows, |workflow| self.workflow(workflow)),
            groups: each(&topology.groups, |group| object! { members: &group.members }),
            scaling_groups: Entries(scaling_groups),
            labels: each(&topology.labels, |values| object! { values: self.list(values) }),
            blueprint_labels: each(&topology.blueprint_labels, |values| object! { values: self.list(values) }),
            resource_tags: topology.resource_tags.plain(self.reveal),
            deployment_settings: object! {
                display_name: self.optional(settings.display_name.as_ref()),
                id_template: self.optional(settings.id_template.as_ref()),
                default_groups: self.list(&settings.default_groups),
                default_schedules: settings.default_schedules.plain(self.reveal),
            },
        }
    }

    fn node(&self, place: usize, node: &Node) -> impl Serialize {
        let (instances, links) = &self.counts.nodes[place];
        let links = node.relationships.iter().zip(links);
        object! {
            id: &node.id,
            type: node.type_name(),
            type_hierarchy: &node.type_hierarchy,
            properties: node.properties.plain(self.reveal),
            operations: self.operations(&node.operations),
            relationships: Items(links.map(|(link, count)| self.relationship(link, *count))),
            capabilities: object! { scalable: object! { properties: self.scalable(&node.scalable) } },
            instance_count: instances,
        }
    }

    fn relationship(&self, link: &Relationship, count: usize) -> impl Serialize {
        object! {
            type: link.type_name(),
            type_hierarchy: &link.type_hierarchy,
            target_id: &link.target_id,
            properties: link.properties.plain(self.reveal),
            source_operations: self.operations(&link.source_operations),
            target_operations: self.operations(&link.target_operations),
            instance_count: count,
        }
    }

    fn operations(&self, operations: &Operations) -> impl Serialize {
        each(operations, |operation| {
            object! {
                implementation: &operation.implementation,
                inputs: operation.inputs.plain(self.reveal),
                max_retries: operation.max_retries,
                retry_interval: seconds(operation.retry_interval),
                timeout: seconds(operation.timeout),
                timeout_recoverable: operation.timeout_recoverable,
            }
        })
    }

    fn scalable(&self, given: &Map) -> impl Serialize {
        let defaults = [("min_instances", 0), ("max_instances", -1), ("default_instances", 1)];
        Entries(defaults.into_iter().map(|(key, default)| {
            let count = given.get(key).filter(|count| count.as_str() != Some("UNBOUNDED"));
            (key, count.map_or(default.into(), |count| count.to_json(self.reveal)))
        }))
    }

    fn output(&self, output: &Output) -> impl Serialize {
        object! { value: output.value.plain(self.reveal), description: &output.description }
    }

    fn workflow(&self, workflow: &Workflow) -> impl Serialize {
        object! {
            mapping: &workflow.mapping,
            parameters: each(&workflow.parameters, |parameter| self.parameter(parameter)),
            is_cascading: workflow.is_cascading,
            availability_rules: self.optional(workflow.availability_rules.as_ref()),
        }
    }

    fn parameter(&self, parameter: &Parameter) -> impl Serialize {
        object! {
            type: &parameter.type_name,
            item_type: &parameter.item_type,
            default: self.optional(parameter.default.as_ref()),
            description: &parameter.description,
            required: parameter.required,
            constraints: self.list(&parameter.constraints),
        }
    }

    fn list(&self, values: &[Value]) -> impl Serialize {
        Items(values.iter().map(|value| value.plain(self.reveal)))
    }

    fn optional(&self, value: Option<&Value>) -> impl Serialize {
        value.map(|value| value.plain(self.reveal))
    }
}

fn seconds(seconds: Option<f64>) -> Json {
    match seconds {
        Some(whole) if whole.fract() == 0.0 => json!(whole as i64),
        other => json!(other),
    }
}

fn each<'a, T, S, J: Serialize>(
    named: &'a IndexMap<String, T, S>,
    write: impl Fn(&'a T) -> J + Clone,
) -> impl Serialize {
    Entries(named.iter().map(move |(name, item)| (name, write(item))))
}
