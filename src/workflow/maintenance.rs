//! `import_terraform_resource`, `migrate_state` and `update_terraform_binary`.

use super::Subject;
use super::graph::{self, Order, Task, TaskGraph};
use super::operations::on_modules_given;
use super::selection::Selection;
use crate::model::{Error, Map, Result, listing};
use crate::plugin::{CHANGE_ENGINE, FETCH_ENGINE, abilities, engine_node};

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
