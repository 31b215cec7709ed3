//! Makes a topology from the blueprint as written and a value for each input.

use indexmap::IndexMap;

use super::functions::{Early, Scope, holds_call};
use super::operations::{ByName, Operations};
use super::problems::Problems;
use super::topology::{DeploymentSettings, Node, Operation, Output, Relationship, ScalingGroup, Topology};
use super::{instances, order};
use crate::model::{Map, Value};

pub fn resolve(written: &Topology, inputs: Map, problems: &Problems) -> Topology {
    let mut early = Early::new(written, &inputs, problems);
    let nodes = written.nodes.values().enumerate();
    let mut topology = Topology {
        description: written.description.clone(),
        nodes: nodes.map(|(place, own)| (own.id.clone(), node(own, place, written, &mut early))).collect(),
        outputs: outputs(&written.outputs, &mut early),
        capabilities: outputs(&written.capabilities, &mut early),
        workflows: written.workflows.clone(),
        labels: labels(&written.labels, &mut early),
        blueprint_labels: written.blueprint_labels.clone(),
        groups: written.groups.clone(),
        scaling_groups: scaling_groups(&written.scaling_groups, &mut early),
        deployment_settings: settings(&written.deployment_settings, &mut early),
        resource_tags: written.resource_tags.clone(),
        for_a_manager: written.for_a_manager.clone(),
        inputs: inputs.clone(),
        scaled: Default::default(),
    };
    order::check_relationships(&topology, problems);
    order::add_reads(&mut topology);
    instances::check_counts(&topology, problems);
    topology
}

fn node<'a>(node: &'a Node, place: usize, written: &Topology, early: &mut Early<'a>) -> Node {
    let scope = Scope::Node(place);
    let links = node.relationships.iter().filter_map(|link| {
        let target = written.nodes.get_index_of(&link.target_id)?;
        Some(relationship(link, Scope::Link { source: place, target }, early))
    });
    Node {
        id: node.id.clone(),
        type_hierarchy: node.type_hierarchy.clone(),
        relationships: links.collect(),
        properties: early.map(&node.properties, scope),
        operations: operations(&node.operations, scope, early),
        reads_from: Vec::new(),
        scalable: early.map(&node.scalable, scope),
        is_removed: false,
        archive: None,
        lifecycle_listed: node.lifecycle_listed.clone(),
        is_sound: node.is_sound,
        span: node.span.clone(),
    }
}

fn relationship<'a>(link: &'a Relationship, scope: Scope, early: &mut Early<'a>) -> Relationship {
    Relationship {
        type_hierarchy: link.type_hierarchy.clone(),
        target_id: link.target_id.clone(),
        properties: early.map(&link.properties, scope),
        source_operations: operations(&link.source_operations, scope, early),
        target_operations: operations(&link.target_operations, scope, early),
        span: link.span.clone(),
    }
}

fn operations<'a>(written: &'a Operations, scope: Scope, early: &mut Early<'a>) -> Operations {
    if !written.values().flat_map(|operation| operation.inputs.values()).any(holds_call) {
        return written.clone();
    }
    let evaluated = written.iter().map(|(name, operation)| {
        let evaluated = Operation {
            implementation: operation.implementation.clone(),
            namespace: operation.namespace.clone(),
            package: operation.package.clone(),
            inputs: early.map(&operation.inputs, scope),
            executor: operation.executor.clone(),
            span: operation.span.clone(),
            ..*operation
        };
        (name.clone(), evaluated)
    });
    evaluated.collect::<ByName>().into()
}

fn outputs<'a>(written: &'a IndexMap<String, Output>, early: &mut Early<'a>) -> IndexMap<String, Output> {
    let evaluated = written.iter().map(|(name, Output { value, description })| {
        (name.clone(), Output { value: early.value(value, Scope::Outside), description: description.clone() })
    });
    evaluated.collect()
}

fn labels<'a>(
    written: &'a IndexMap<String, Vec<Value>>,
    early: &mut Early<'a>,
) -> IndexMap<String, Vec<Value>> {
    let evaluated = written.iter().map(|(name, values)| {
        (name.clone(), values.iter().map(|value| early.value(value, Scope::Outside)).collect())
    });
    evaluated.collect()
}

fn scaling_groups<'a>(
    written: &'a IndexMap<String, ScalingGroup>,
    early: &mut Early<'a>,
) -> IndexMap<String, ScalingGroup> {
    let evaluated = written.iter().map(|(name, group)| {
        (name.clone(), ScalingGroup { scalable: early.map(&group.scalable, Scope::Outside), ..group.clone() })
    });
    evaluated.collect()
}

fn settings<'a>(written: &'a DeploymentSettings, early: &mut Early<'a>) -> DeploymentSettings {
    DeploymentSettings {
        display_name: written.display_name.as_ref().map(|name| early.value(name, Scope::Outside)),
        id_template: written.id_template.clone(),
        default_groups: written
            .default_groups
            .iter()
            .map(|group| early.value(group, Scope::Outside))
            .collect(),
        schedule_times: written.schedule_times.clone(),
        default_schedules: early.map(&written.default_schedules, Scope::Outside),
    }
}
