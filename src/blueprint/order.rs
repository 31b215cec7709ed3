//! The order among nodes: relationships, and the waits that reading an attribute implies.
//!
//! Together they never form a cycle. One among relationships is an error; a read that would close
//! one adds no wait.

use indexmap::IndexSet;

use super::functions::any_call;
use super::graph::{Dependencies, Edge, acyclic_additions, describe_cycle};
use super::operations::Operations;
use super::plugins::HOST_AGENT;
use super::problems::{Problems, quotable_span, shown};
use super::topology::{Node, Relationship, Topology};
use crate::model::{Data, Error};

pub const CONTAINED_IN: &str = "cloudify.relationships.contained_in";
const CONNECTED_TO: &str = "cloudify.relationships.connected_to";
const DEPENDS_ON: &str = "cloudify.relationships.depends_on";
pub const COMPUTE: &str = "cloudify.nodes.Compute";
pub const LIFECYCLE: &str = "cloudify.interfaces.lifecycle";
pub const ALL_TO_ONE: &str = "all_to_one";
pub const WAITS_FOR_OPERATION: &str = "cloudify.relationships.depends_on_lifecycle_operation";
const MOST_LABELLED: usize = 10;

/// Each relationship, between the places of its nodes in the topology.
fn relationship_edges(topology: &Topology) -> impl Iterator<Item = Edge> {
    topology.nodes.values().enumerate().flat_map(move |(source, node)| {
        node.relationships
            .iter()
            .filter_map(move |link| Some((source, topology.nodes.get_index_of(&link.target_id)?)))
    })
}

/// The place of the node that `node` is contained in.
pub fn host_of(topology: &Topology, node: &Node) -> Option<usize> {
    topology.nodes.get_index_of(&node.relationships.iter().find(|link| link.is_a(CONTAINED_IN))?.target_id)
}

/// The places of the nodes, each after its host. Those in a cycle are left out.
pub fn hosts_first(topology: &Topology) -> Vec<usize> {
    let edges = topology
        .nodes
        .values()
        .enumerate()
        .filter_map(|(place, node)| Some((place, host_of(topology, node)?)));
    Dependencies::new(topology.nodes.len(), edges).order().sorted
}

/// An operation for a host's agent needs a host: a Compute node, under it or itself.
pub fn check_agents(topology: &Topology, problems: &Problems) {
    let mut has_agent = vec![true; topology.nodes.len()];
    for place in hosts_first(topology) {
        let node = &topology.nodes[place];
        has_agent[place] = !node.is_sound
            || node.type_hierarchy.iter().any(|name| name.contains(COMPUTE))
            || host_of(topology, node).is_some_and(|host| has_agent[host]);
    }
    let check = |id: &str, operations: &Operations| {
        let Some((_, _, node)) = topology.nodes.get_full(id).filter(|(place, ..)| !has_agent[*place]) else {
            return;
        };
        if let Some((name, operation)) =
            operations.iter().find(|(_, own)| own.executor.as_deref() == Some(HOST_AGENT))
        {
            problems.add(
                Error::new(format!(
                    "node `{id}` is on no host, but `{}` runs on a host's agent",
                    operation.implementation
                ))
                .at(node.span.as_ref(), format!("not inside a `{COMPUTE}`"))
                .at(operation.span.as_ref(), format!("the executor of `{name}` is `{HOST_AGENT}`"))
                .help("give the operation `executor: central_deployment_agent`"),
            );
        }
    };
    for node in topology.nodes.values() {
        check(&node.id, &node.operations);
        for link in &node.relationships {
            check(&node.id, &link.source_operations);
            check(&link.target_id, &link.target_operations);
        }
    }
}

pub fn check_acyclic(topology: &Topology, problems: &Problems) {
    for cycle in Dependencies::new(topology.nodes.len(), relationship_edges(topology)).order().cycles {
        let members = describe_cycle(&cycle, |member| &topology.nodes[member].id);
        let mut error = Error::new(format!("the relationships form a cycle: {members}"));
        for (source, target) in cycle.iter().zip(cycle.iter().cycle().skip(1)).take(MOST_LABELLED) {
            let (source, target) = (&topology.nodes[*source], &topology.nodes[*target].id);
            let link = source.relationships.iter().find(|link| link.target_id == *target);
            error = error.at(
                link.and_then(|link| link.span.as_ref()),
                format!("`{}` waits for `{target}`", source.id),
            );
        }
        problems.add(error.help("remove one of these relationships, so that some node can go first"));
    }
}

pub fn check_relationships(topology: &Topology, problems: &Problems) {
    for node in topology.nodes.values() {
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
            if let Some(target) =
                topology.nodes.get(&link.target_id).filter(|_| link.is_a(WAITS_FOR_OPERATION))
            {
                check_awaited_operation(link, target, problems);
            }
        }
    }
}

fn check_connection_type(link: &Relationship, problems: &Problems) {
    if link.type_hierarchy.is_empty() || link.is_a(CONTAINED_IN) {
        return;
    }
    let refuse = |problem: &str, help: String| {
        let message = format!("the relationship type `{}` {problem}", link.type_name());
        problems.add(Error::new(message).at(link.span.as_ref(), "used here").help(help));
    };
    if !link.is_a(DEPENDS_ON) && !link.is_a(CONNECTED_TO) {
        return refuse("does not say how it links instances", format!("derive it from `{DEPENDS_ON}`"));
    }
    let Some(kind) = link.properties.get("connection_type") else {
        return refuse(
            "has no `connection_type`",
            "declare that property, with the default `all_to_all`".to_owned(),
        );
    };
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
    let is_listed = target.lifecycle_listed.iter().any(|listed| listed == name);
    if target.is_sound && !is_listed && !target.operations.contains_key(&format!("{LIFECYCLE}.{name}")) {
        problems.add(
            Error::new(format!("node `{}` has no operation {} to wait for", target.id, shown(operation)))
                .at(quotable_span(operation).or(link.span.as_ref()), "named here")
                .help("name an operation of `cloudify.interfaces.lifecycle` that the target implements"),
        );
    }
}

/// Fills in every node's `reads_from`.
pub fn add_reads(topology: &mut Topology) {
    let related: IndexSet<Edge> = relationship_edges(topology).collect();
    let mut reads = IndexSet::new();
    for (reader, node) in topology.nodes.values().enumerate() {
        for value in node.values() {
            any_call(value, &mut |call| {
                let read = call.subject().filter(|_| call.function.reads_node());
                let read = read.and_then(|id| topology.nodes.get_index_of(id));
                reads.extend(read.map(|read| (reader, read)).filter(|edge| !related.contains(edge)));
                false
            });
        }
    }
    for (reader, read) in
        acyclic_additions(topology.nodes.len(), &Vec::from_iter(related), &Vec::from_iter(reads))
    {
        let id = topology.nodes[read].id.clone();
        topology.nodes[reader].reads_from.push(id);
    }
}
