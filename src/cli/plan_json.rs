//! A plan as `blueprints inspect --json` prints it. The keys are listed in `tests/conformance/README.md`.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::blueprint::{Node, Operations, Output, Parameter, Plan, Relationship, Workflow};
use crate::model::{Map, Result, Reveal, Value};

pub fn to_json(plan: &Plan, reveal: Reveal) -> Result<Json> {
    let writer = Writer { reveal, counts: Counts::of(plan)? };
    let settings = &plan.deployment_settings;
    let scaling_groups = plan.scaling_groups.iter().map(|(name, group)| {
        let group = object([
            ("members", json!(group.members)),
            ("properties", writer.scalable(&group.scalable)),
            ("instance_count", writer.counts.groups.get(name).copied().unwrap_or(0).into()),
        ]);
        (name.as_str(), group)
    });
    Ok(object([
        ("description", json!(plan.description)),
        ("inputs", plan.inputs.to_json(reveal)),
        ("nodes", plan.nodes.values().enumerate().map(|(place, node)| writer.node(place, node)).collect()),
        ("outputs", each(&plan.outputs, |output| writer.output(output))),
        ("capabilities", each(&plan.capabilities, |output| writer.output(output))),
        ("workflows", each(&plan.workflows, |workflow| writer.workflow(workflow))),
        ("groups", each(&plan.groups, |group| json!({"members": group.members}))),
        ("scaling_groups", object(scaling_groups)),
        ("labels", each(&plan.labels, |values| object([("values", writer.list(values))]))),
        (
            "blueprint_labels",
            each(&plan.blueprint_labels, |values| object([("values", writer.list(values))])),
        ),
        ("resource_tags", plan.resource_tags.to_json(reveal)),
        (
            "deployment_settings",
            object([
                ("display_name", writer.optional(settings.display_name.as_ref())),
                ("id_template", writer.optional(settings.id_template.as_ref())),
                ("default_groups", writer.list(&settings.default_groups)),
                ("default_schedules", settings.default_schedules.to_json(reveal)),
            ]),
        ),
    ]))
}

/// Totals over the whole deployment.
struct Counts {
    /// By the node's place: its instances, and the links of each of its relationships.
    nodes: Vec<(usize, Vec<usize>)>,
    groups: HashMap<String, usize>,
}

impl Counts {
    fn of(plan: &Plan) -> Result<Self> {
        let nodes = plan.nodes.values().map(|node| (0, vec![0; node.relationships.len()])).collect();
        let mut counts = Self { nodes, groups: HashMap::new() };
        for instance in plan.instances()? {
            if let Some(place) = plan.nodes.get_index_of(&instance.node_id) {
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
    fn node(&self, place: usize, node: &Node) -> Json {
        let (instances, links) = &self.counts.nodes[place];
        let links = node.relationships.iter().zip(links);
        let scalable = object([("properties", self.scalable(&node.scalable))]);
        object([
            ("id", json!(node.id)),
            ("type", json!(node.type_name())),
            ("type_hierarchy", json!(node.type_hierarchy)),
            ("properties", node.properties.to_json(self.reveal)),
            ("operations", self.operations(&node.operations)),
            ("relationships", links.map(|(link, count)| self.relationship(link, *count)).collect()),
            ("capabilities", object([("scalable", scalable)])),
            ("instance_count", json!(instances)),
        ])
    }

    fn relationship(&self, link: &Relationship, count: usize) -> Json {
        object([
            ("type", json!(link.type_name())),
            ("type_hierarchy", json!(link.type_hierarchy)),
            ("target_id", json!(link.target_id)),
            ("properties", link.properties.to_json(self.reveal)),
            ("source_operations", self.operations(&link.source_operations)),
            ("target_operations", self.operations(&link.target_operations)),
            ("instance_count", count.into()),
        ])
    }

    fn operations(&self, operations: &Operations) -> Json {
        each(operations, |operation| {
            object([
                ("implementation", json!(operation.implementation)),
                ("inputs", operation.inputs.to_json(self.reveal)),
                ("max_retries", json!(operation.max_retries)),
                ("retry_interval", seconds(operation.retry_interval)),
                ("timeout", seconds(operation.timeout)),
                ("timeout_recoverable", json!(operation.timeout_recoverable)),
            ])
        })
    }

    fn scalable(&self, given: &Map) -> Json {
        let defaults = [("min_instances", 0), ("max_instances", -1), ("default_instances", 1)];
        object(defaults.map(|(key, default)| {
            let count = given.get(key).filter(|count| count.as_str() != Some("UNBOUNDED"));
            (key, count.map_or(default.into(), |count| count.to_json(self.reveal)))
        }))
    }

    fn output(&self, output: &Output) -> Json {
        object([("value", output.value.to_json(self.reveal)), ("description", json!(output.description))])
    }

    fn workflow(&self, workflow: &Workflow) -> Json {
        object([
            ("mapping", json!(workflow.mapping)),
            ("parameters", each(&workflow.parameters, |parameter| self.parameter(parameter))),
            ("is_cascading", workflow.is_cascading.into()),
            ("availability_rules", self.optional(workflow.availability_rules.as_ref())),
        ])
    }

    fn parameter(&self, parameter: &Parameter) -> Json {
        object([
            ("type", json!(parameter.type_name)),
            ("item_type", json!(parameter.item_type)),
            ("default", self.optional(parameter.default.as_ref())),
            ("description", json!(parameter.description)),
            ("required", parameter.required.into()),
            ("constraints", self.list(&parameter.constraints)),
        ])
    }

    fn list(&self, values: &[Value]) -> Json {
        values.iter().map(|value| value.to_json(self.reveal)).collect()
    }

    fn optional(&self, value: Option<&Value>) -> Json {
        value.map_or(Json::Null, |value| value.to_json(self.reveal))
    }
}

fn seconds(seconds: Option<f64>) -> Json {
    match seconds {
        Some(whole) if whole.fract() == 0.0 => json!(whole as i64),
        other => json!(other),
    }
}

/// Unlike `json!`, this moves its values and does not copy them.
fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    Json::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

fn each<T>(named: &IndexMap<String, T>, write: impl Fn(&T) -> Json) -> Json {
    object(named.iter().map(|(name, item)| (name.as_str(), write(item))))
}
