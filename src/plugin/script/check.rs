//! Refuses, before anything runs, a script that would not run as its blueprint means it to.

use std::iter::successors;

use super::environment;
use super::settings::ScriptSettings;
use crate::blueprint::{COMPUTE, Node, Operation, Topology, host_of};
use crate::model::Result;
use crate::plugin::fields::forget_functions;
use crate::plugin::limits::installs_agent;

pub fn check(operation: &Operation) -> Result<()> {
    let mut inputs = operation.inputs.clone();
    inputs.values_mut().for_each(forget_functions);
    let settings = ScriptSettings::read(operation.is_script.then_some(&operation.implementation), &inputs);
    let usable = settings.and_then(|settings| environment::check_variables(&settings));
    usable.map_err(|error| error.at(operation.span.as_ref(), "for this operation"))
}

/// With no `executor`, Cloudify sends a script to the agent of its host. A host that is declared to have
/// none works only in its local mode, where the script runs on the user's machine, as it does here.
pub fn agent_host<'a>(topology: &'a Topology, node: &'a Node, operation: &Operation) -> Option<&'a Node> {
    let mut hosts = runs_on(topology, node, operation).filter_map(|end| compute_under(topology, end));
    hosts.find(|host| operation.executor.is_none() && has_agent(host))
}

/// Relationships of one type share their operations, so an operation can have several targets.
fn runs_on<'a>(
    topology: &'a Topology,
    node: &'a Node,
    operation: &Operation,
) -> impl Iterator<Item = &'a Node> {
    let links = node.relationships.iter();
    let links =
        links.filter(|link| link.target_operations.values().any(|other| std::ptr::eq(other, operation)));
    let targets: Vec<&Node> = links.filter_map(|link| topology.nodes.get(&link.target_id)).collect();
    if targets.is_empty() { vec![node] } else { targets }.into_iter()
}

fn compute_under<'a>(topology: &'a Topology, node: &'a Node) -> Option<&'a Node> {
    let outwards =
        successors(Some(node), |inner| host_of(topology, inner).map(|place| &topology.nodes[place]));
    outwards.take(topology.nodes.len()).find(|outer| outer.is_a(COMPUTE))
}

/// One of its own, or another deployment's that it stands for.
fn has_agent(host: &Node) -> bool {
    let proxy = host.properties.get("agent_config").and_then(|config| config.get("extra")?.get("proxy"));
    proxy.is_some() || installs_agent(host, &host.properties)
}
