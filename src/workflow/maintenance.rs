//! `import_terraform_resource`, `migrate_state`, `update_terraform_binary`, and the install of an adoption.

use std::collections::HashMap;

use super::Subject;
use super::graph::{self, Order, Task, TaskGraph};
use super::operations::{on_modules_given, push_state};
use super::selection::Selection;
use crate::model::{BlobId, Effect, Error, Map, Result, listing};
use crate::plugin::{ADOPT, CHANGE_ENGINE, FETCH_ENGINE, abilities, engine_node};

/// An install in which each Module takes the state that exists, and applies nothing. The local `states` come first, so
/// that an install after a kill finds them.
pub fn adopt(subject: Subject, states: &HashMap<String, BlobId>, plans: bool) -> Result<TaskGraph> {
    let mut install = super::lifecycle::install(subject, &Map::new())?;
    for call in install.calls_mut() {
        match call.effect() {
            Effect::None => {}
            Effect::Applies => {
                ADOPT.clone_into(&mut call.operation.implementation);
                call.operation.inputs = Map::from_iter([("plans", plans.into())]);
            }
            _ => {
                let node = &subject.node(call.instance).id;
                return Err(Error::new(format!(
                    "`{node}` would run `{}`, and an adoption changes nothing",
                    call.name
                ))
                .help("adopt with a blueprint of Modules alone, and add that in an update"));
            }
        }
    }
    let pushed = subject
        .instances
        .iter()
        .enumerate()
        .filter_map(|(position, own)| Some((position, states.get(&own.id)?)));
    let pushes = pushed.map(|(position, state)| push_state(subject, position, state, false));
    Ok(pushes.rfold(install, |later, push| push.then(later)))
}

pub fn import(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let graph = on_modules_given("terraform.import_resource", subject, parameters)?;
    only_one(graph, subject, "a resource can belong to one Module only")
}

/// Several Modules can share a backend's settings only if their workspaces keep them apart, which a run finds out.
pub fn migrate_state(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let graph = on_modules_given("terraform.migrate_state", subject, parameters)?;
    let name = parameters.get("backend").and_then(|backend| backend.get("name")?.as_str());
    match name == Some("local") || Selection::read(subject, parameters)?.by_name {
        true => Ok(graph),
        false => only_one(graph, subject, "each Module needs a place of its own in a backend"),
    }
}

/// The filters may name engine nodes, for all that runs on them, or single Modules.
pub fn update_binary(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let inputs: Map = parameters
        .clone()
        .into_iter()
        .filter(|(name, _)| ["installation_source", "sha256"].contains(&name.text.as_str()))
        .collect();
    let is_engine = |instance: usize| selection.has(instance) && abilities(subject.node(instance)).is_engine;
    let engines: Vec<&str> = (0..subject.instances.len())
        .filter(|instance| is_engine(*instance))
        .map(|instance| subject.node(instance).id.as_str())
        .collect();
    let task = |instance: usize| {
        let node = subject.node(instance);
        let is_meant =
            selection.has(instance) || engine_node(node).is_some_and(|engine| engines.contains(&engine));
        let implementation = if is_engine(instance) {
            Some(FETCH_ENGINE)
        } else {
            (abilities(node).holds_state && is_meant).then_some(CHANGE_ENGINE)
        };
        Some(Task::built_in(instance, "kedge.update_binary", implementation?, inputs.clone()))
    };
    let graph = graph::one_task_each(subject, Order::TargetsFirst, task);
    if graph.calls().next().is_none() {
        return Err(Error::new("no selected node is an engine or a Module"));
    }
    Ok(graph)
}

fn only_one(graph: TaskGraph, subject: Subject, why: &str) -> Result<TaskGraph> {
    let chosen: Vec<&String> = graph.calls().map(|call| &subject.instances[call.instance].id).collect();
    if chosen.len() > 1 {
        return Err(Error::new(format!("{why}, and this selects {}", listing(chosen)))
            .help("name one with `node_ids` or `node_instance_ids`"));
    }
    Ok(graph)
}
