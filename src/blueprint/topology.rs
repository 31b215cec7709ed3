//! The order among nodes: relationships, and the waits that reading an attribute implies.
//!
//! Together they never form a cycle. One among relationships is an error; a read that would close
//! one adds no wait.

use indexmap::IndexSet;

use super::functions::{Function, any_call};
use super::graph::{Dependencies, Edge, acyclic_additions, describe_cycle};
use super::plan::{Node, Plan, Relationship};
use super::problems::{Problems, quotable_span, shown};
use crate::model::{Data, Error};

pub const CONTAINED_IN: &str = "cloudify.relationships.contained_in";
pub const ALL_TO_ONE: &str = "all_to_one";
const WAITS_FOR_OPERATION: &str = "cloudify.relationships.depends_on_lifecycle_operation";
const MOST_LABELLED: usize = 10;

/// Each relationship, between the places of its nodes in the plan.
pub fn relationship_edges(plan: &Plan) -> impl Iterator<Item = Edge> {
    plan.nodes.values().enumerate().flat_map(move |(source, node)| {
        node.relationships
            .iter()
            .filter_map(move |link| Some((source, plan.nodes.get_index_of(&link.target_id)?)))
    })
}

pub fn check_acyclic(plan: &Plan, problems: &Problems) {
    for cycle in Dependencies::new(plan.nodes.len(), relationship_edges(plan)).order().cycles {
        let members = describe_cycle(&cycle, |member| &plan.nodes[member].id);
        let mut error = Error::new(format!("the relationships form a cycle: {members}"));
        for (source, target) in cycle.iter().zip(cycle.iter().cycle().skip(1)).take(MOST_LABELLED) {
            let (source, target) = (&plan.nodes[*source], &plan.nodes[*target].id);
            let link = source.relationships.iter().find(|link| link.target_id == *target);
            error = error.at(
                link.and_then(|link| link.span.as_ref()),
                format!("`{}` waits for `{target}`", source.id),
            );
        }
        problems.add(error.help("remove one of these relationships, so that some node can go first"));
    }
}

pub fn check_relationships(plan: &Plan, problems: &Problems) {
    for node in plan.nodes.values() {
        let mut hosts = node.relationships.iter().filter(|link| link.is_a(CONTAINED_IN));
        if let (Some(first), Some(second)) = (hosts.next(), hosts.next()) {
            problems.add(
                Error::new(format!("node `{}` is contained in more than one node", node.id))
                    .at(second.span.as_ref(), "contained in this")
                    .at(first.span.as_ref(), "and in this")
                    .help("make one of them `cloudify.relationships.connected_to`"),
            );
        }
        for link in &node.relationships {
            check_connection_type(link, problems);
            if let Some(target) = plan.nodes.get(&link.target_id).filter(|_| link.is_a(WAITS_FOR_OPERATION)) {
                check_awaited_operation(link, target, problems);
            }
        }
    }
}

fn check_connection_type(link: &Relationship, problems: &Problems) {
    let Some(kind) = link.properties.get("connection_type") else { return };
    if kind.data != Data::Unknown && !matches!(kind.as_str(), Some("all_to_all" | ALL_TO_ONE)) {
        problems.add(
            Error::new(format!("{} is not a connection type", shown(kind)))
                .at(quotable_span(kind).or(link.span.as_ref()), "expected `all_to_all` or `all_to_one`"),
        );
    }
}

fn check_awaited_operation(link: &Relationship, target: &Node, problems: &Problems) {
    let Some(operation) = link.properties.get("operation").filter(|name| name.is_known()) else { return };
    let name = operation.as_str().unwrap_or_default();
    if !target.operations.contains_key(&format!("cloudify.interfaces.lifecycle.{name}")) {
        problems.add(
            Error::new(format!("node `{}` has no operation {} to wait for", target.id, shown(operation)))
                .at(quotable_span(operation).or(link.span.as_ref()), "named here")
                .help("name an operation of `cloudify.interfaces.lifecycle` that the target implements"),
        );
    }
}

/// Fills in every node's `reads_from`.
pub fn add_reads(plan: &mut Plan) {
    let related: IndexSet<Edge> = relationship_edges(plan).collect();
    let mut reads = IndexSet::new();
    for (reader, node) in plan.nodes.values().enumerate() {
        for value in node.values() {
            any_call(value, &mut |call| {
                // A `get_property` that is still here has a runtime function on its path.
                let reads_node = matches!(call.function, Function::GetAttribute | Function::GetProperty);
                let read = call.subject().filter(|_| reads_node).and_then(|id| plan.nodes.get_index_of(id));
                reads.extend(read.map(|read| (reader, read)).filter(|edge| !related.contains(edge)));
                false
            });
        }
    }
    for (reader, read) in
        acyclic_additions(plan.nodes.len(), &Vec::from_iter(related), &Vec::from_iter(reads))
    {
        let id = plan.nodes[read].id.clone();
        plan.nodes[reader].reads_from.push(id);
    }
}
