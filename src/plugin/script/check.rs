//! Refuses, before anything runs, a script that would not run as its blueprint means it to.

use std::iter::successors;

use super::environment;
use super::settings::Settings;
use crate::blueprint::{COMPUTE, Call, Node, Operation, Plan, host_of};
use crate::model::{Error, Result, Value};
use crate::plugin::check_needs_no_agent;

const RUN_IT_HERE: &str =
    "to run it on kedge's own machine, give the operation `executor: central_deployment_agent`";

pub fn check(plan: &Plan, node: &Node, operation: &Operation) -> Result<()> {
    let mut inputs = operation.inputs.clone();
    inputs.values_mut().for_each(forget_functions);
    let settings = Settings::read(operation.is_script.then_some(&operation.implementation), &inputs);
    let usable = settings.and_then(|settings| environment::check_variables(&settings));
    let usable = usable.map_err(|error| error.at(operation.span.as_ref(), "for this operation"));
    Error::all([check_runs_here(plan, node, operation).err(), usable.err()].into_iter().flatten())
}

/// Only a run can tell what they give.
fn forget_functions(value: &mut Value) {
    if Call::of(value).is_some() {
        *value = Value::unknown();
    }
    value.children_mut().for_each(forget_functions);
}

/// With no `executor`, Cloudify sends a script to the agent of its host. A host that is declared to have
/// none works only in its local mode, where the script runs on the user's machine, as it does here.
fn check_runs_here(plan: &Plan, node: &Node, operation: &Operation) -> Result<()> {
    let refuse = |why: String| {
        Err(Error::new(format!("`{}` {why}, and kedge has no agents", operation.shown()))
            .at(operation.span.as_ref(), "this script")
            .help(RUN_IT_HERE))
    };
    match operation.executor.as_deref() {
        Some("host_agent") => refuse("has `executor: host_agent`".to_owned()),
        Some(_) => Ok(()),
        None => match runs_on(plan, node, operation)
            .filter_map(|end| compute_under(plan, end))
            .find(|host| has_agent(host))
        {
            Some(host) => refuse(format!("would run on the host agent of `{}`", host.id)),
            None => Ok(()),
        },
    }
}

/// Relationships of one type share their operations, so an operation can have several targets.
fn runs_on<'a>(plan: &'a Plan, node: &'a Node, operation: &Operation) -> impl Iterator<Item = &'a Node> {
    let links = node.relationships.iter();
    let links =
        links.filter(|link| link.target_operations.values().any(|other| std::ptr::eq(other, operation)));
    let targets: Vec<&Node> = links.filter_map(|link| plan.nodes.get(&link.target_id)).collect();
    if targets.is_empty() { vec![node] } else { targets }.into_iter()
}

fn compute_under<'a>(plan: &'a Plan, node: &'a Node) -> Option<&'a Node> {
    let outwards = successors(Some(node), |inner| host_of(plan, inner).map(|place| &plan.nodes[place]));
    outwards.take(plan.nodes.len()).find(|outer| outer.is_a(COMPUTE))
}

/// One of its own, or another deployment's that it stands for.
fn has_agent(host: &Node) -> bool {
    let proxy = host.properties.get("agent_config").and_then(|config| config.get("extra")?.get("proxy"));
    proxy.is_some() || check_needs_no_agent(host, &host.properties).is_err()
}
