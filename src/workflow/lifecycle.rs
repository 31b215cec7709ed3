//! `install`, `uninstall`, `reinstall` and `rollback`.
//!
//! An instance skips what its state shows to be done, so each can be run again after a failure.

use indexmap::IndexSet;

use super::graph::{Order, TaskGraph};
use super::selection::Selection;
use super::steps::{Steps, graph_of, undone};
use super::update::Update;
use super::{BuiltWorkflow, Subject, flag};
use crate::model::InstanceState::{self, Started};
use crate::model::{Error, Map, Result};
use crate::plugin::abilities;

pub fn install(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let is_chosen = |instance: usize| selection.has(instance) && !subject.instances[instance].is_removed;
    check_modules_are_there(subject, &is_chosen)?;
    let is_started = |instance: usize| subject.instances[instance].state == Started;
    let fill = |steps: &mut Steps, instance| {
        if is_started(instance) {
            steps.relationships("establish", &|_, target| is_chosen(target) && !is_started(target));
        } else if is_chosen(instance) {
            steps.install(subject.instances[instance].state);
        }
    };
    Ok(graph_of(subject, Order::TargetsFirst, fill))
}

pub fn uninstall(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    if flag(parameters, "recursive") == Some(true) {
        return Err(Error::new("`recursive` is not supported")
            .help("uninstall the deployments in this environment one by one"));
    }
    let selection = Selection::read(subject, parameters)?;
    let graph = removal(
        subject,
        &|instance| selection.has(instance),
        &|instance| !selection.has(instance),
        &|instance| subject.instances[instance].state,
        flag(parameters, "ignore_failure") == Some(true),
    );
    Ok(TaskGraph { tears_down: true, ..graph })
}

pub fn reinstall(subject: Subject, parameters: &Map) -> Result<BuiltWorkflow> {
    let selection = Selection::read(subject, parameters)?;
    let instances = subject.instances.iter().enumerate();
    let chosen = instances.filter(|(position, instance)| selection.has(*position) && !instance.is_removed);
    let ids = chosen.map(|(_, instance)| instance.id.clone()).collect();
    Ok(BuiltWorkflow::Reinstall(Box::new(Update::reinstall(
        ids,
        flag(parameters, "ignore_failure") == Some(true),
    ))))
}

/// Takes each instance that an install has left half way back to the state before that step.
pub fn rollback(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let ignore_failure = flag(parameters, "ignore_failure") == Some(true);
    let state = |instance: usize| subject.instances[instance].state;
    let then = |instance| if selection.has(instance) { undone(state(instance)) } else { state(instance) };
    let is_deleted = |instance| state(instance).is_live() && !then(instance).is_live();
    let fill = |steps: &mut Steps, instance| match state(instance) {
        Started => steps.relationships("unlink", &|_, target| is_deleted(target)),
        state if selection.has(instance) => steps.undo(state),
        _ => {}
    };
    let mut graph = graph_of(subject, Order::SourcesFirst, fill);
    graph.allow_failure(|call| state(call.instance) == Started);
    if ignore_failure {
        graph.ignore_failures();
    }
    if flag(parameters, "full_rollback") == Some(true) {
        let is_left = |instance| !is_deleted(instance);
        graph = TaskGraph {
            tears_down: true,
            ..graph.then(removal(subject, &is_left, &|_| false, &then, ignore_failure))
        };
    }
    Ok(graph)
}

/// Uninstalls what `goes`. A started instance that `stays` is unlinked from it first, and as in Cloudify, may fail to be.
pub(super) fn removal(
    subject: Subject,
    goes: &dyn Fn(usize) -> bool,
    stays: &dyn Fn(usize) -> bool,
    state: &dyn Fn(usize) -> InstanceState,
    ignore_failure: bool,
) -> TaskGraph {
    let fill = |steps: &mut Steps, instance: usize| {
        if goes(instance) {
            steps.uninstall(state(instance));
        } else if stays(instance) && state(instance) == Started {
            steps.relationships("unlink", &|_, target| goes(target) && state(target).is_live());
        }
    };
    let mut graph = graph_of(subject, Order::SourcesFirst, fill);
    graph.allow_failure(|call| !goes(call.instance));
    if ignore_failure {
        graph.ignore_failures();
    }
    graph
}

/// Otherwise the outputs of the Module that was left out would be passed on as null.
pub(super) fn check_modules_are_there(subject: Subject, is_chosen: &dyn Fn(usize) -> bool) -> Result<()> {
    let nodes_where = |holds: &dyn Fn(usize) -> bool| -> IndexSet<&String> {
        (0..subject.instances.len())
            .filter(|instance| holds(*instance))
            .map(|instance| &subject.node(instance).id)
            .collect()
    };
    let selected = nodes_where(is_chosen);
    let there = nodes_where(&|instance| is_chosen(instance) || subject.instances[instance].state == Started);
    let modules = nodes_where(&|instance| abilities(subject.node(instance)).is_updated_in_place);
    let dependencies = selected.iter().map(|id| &subject.topology.nodes[*id]).flat_map(|node| {
        let targets =
            node.relationships.iter().map(|relationship| &relationship.target_id).chain(&node.reads_from);
        targets.map(|target| (&node.id, target))
    });
    let unmet = dependencies.filter(|(_, target)| modules.contains(target) && !there.contains(target));
    Error::all(unmet.map(|(source, target)| {
        Error::new(format!("`{source}` depends on `{target}`, which is not installed"))
            .help(format!("include `{target}` too, or install it first"))
    }))
}
