//! The workflows that run one operation on each instance that has it, and change no instance's state.

use petgraph::graph::DiGraph;

use super::graph::{self, GraphKind, Order, Sequence, Task, TaskGraph};
use super::selection::Selection;
use super::{ALLOW_PROTECTED, LIFECYCLE, Subject, flag};
use crate::blueprint::{Node, Operation};
use crate::model::{BlobId, Error, ErrorKind, InstanceState, Map, Purpose, Result, Value, When, suggestion};
use crate::plugin::{LOCATE_STATE, PUSH_STATE, UNLOCK, abilities};

struct OperationRun<'a> {
    operation: &'a str,
    inputs: Map,
    /// Whether `inputs` may replace those that the operation declares.
    may_override: bool,
    /// Whether the operation is only for Modules that an install has reached.
    needs_applied_module: bool,
}

pub fn execute_operation(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let run = OperationRun {
        operation: parameters.get("operation").and_then(Value::as_str).unwrap_or_default(),
        inputs: map(parameters, "operation_kwargs"),
        may_override: flag(parameters, "allow_kwargs_override") == Some(true),
        needs_applied_module: false,
    };
    run.build(subject, parameters)
}

pub fn pull(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    on_modules(&format!("{LIFECYCLE}.pull"), map(parameters, "operation_parms")).build(subject, parameters)
}

pub fn start(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    on_modules(&format!("{LIFECYCLE}.start"), map(parameters, "operation_parms")).build(subject, parameters)
}

/// As in Cloudify, a node is stopped after those that it depends on.
pub fn stop(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    on_modules(&format!("{LIFECYCLE}.stop"), map(parameters, "operation_parms")).build(subject, parameters)
}

/// A node that is named needs only one of the two operations.
pub fn restart(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let half = |name: &str| {
        let inputs = map(parameters, &format!("{name}_parms"));
        on_modules(&format!("{LIFECYCLE}.{name}"), inputs).build(subject, parameters)
    };
    match (half("stop"), half("start")) {
        (Ok(stops), Ok(starts)) => Ok(TaskGraph { notes: starts.notes.clone(), ..stops.then(starts) }),
        (Err(lack), graph) | (graph, Err(lack)) if lack.kind == ErrorKind::NotFound => graph,
        (Err(error), _) | (_, Err(error)) => Err(error),
    }
}

pub fn refresh(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    on_modules("terraform.refresh", Map::new()).build(subject, parameters)
}

/// Runs `operation` on each Module, with the parameters as its inputs.
pub(super) fn on_modules_given(operation: &str, subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    // A parameter left empty does not hide an input that the blueprint gives the operation.
    let is_given = |value: &Value| match value.as_map() {
        Some(entries) => !entries.is_empty(),
        None => !value.is_null() && value.as_str() != Some("") && value.as_bool() != Some(false),
    };
    let mut inputs: Map = parameters.clone().into_iter().filter(|(_, value)| is_given(value)).collect();
    ["node_ids", "node_instance_ids", ALLOW_PROTECTED]
        .into_iter()
        .for_each(|filter| drop(inputs.remove(filter)));
    on_modules(operation, inputs).build(subject, parameters)
}

pub fn reload(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let mut graph = on_modules_given("terraform.reload", subject, parameters)?;
    let has_source =
        parameters.get("source").is_some_and(|source| source.as_str() != Some("") && !source.is_null());
    let reloaded = graph.tasks.node_weights().filter(|task| matches!(task, Task::Finish { .. })).count();
    if has_source && reloaded > 1 && !Selection::read(subject, parameters)?.by_name {
        graph.notes.push(format!("all {reloaded} Modules get this source; `node_ids` would narrow that"));
    }
    Ok(graph)
}

/// Cloudify's `terraform_plan`: the plan of a reload.
pub fn plan_reload(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let mut graph = reload(subject, parameters)?;
    graph.calls_mut().for_each(|call| call.options.shows_plan = true);
    Ok(TaskGraph { role: GraphKind::Preview, ..graph })
}

/// Only the `delete` operation of each, for a destroy that is narrowed to some resources.
pub fn destroy_only(subject: Subject, instances: &[usize]) -> TaskGraph {
    let name = format!("{LIFECYCLE}.delete");
    graph::one_task_each(subject, Order::SourcesFirst, |instance| {
        let operation = subject.node(instance).operations.get(&name)?;
        instances.contains(&instance).then(|| Task::run(instance, None, &name, operation.clone()))
    })
}

/// Asks each of these Modules, all at once, where it would keep its state.
pub fn locate_states(instances: &[usize], when: When) -> TaskGraph {
    let mut graph = TaskGraph::of(DiGraph::new());
    for &instance in instances {
        let task = Task::built_in(instance, "kedge.locate_state", LOCATE_STATE, Map::new());
        if let Task::Operation(_, mut call) = task {
            call.options.when = when;
            graph.tasks.add_node(Task::Operation(Purpose::Locate, call));
        }
    }
    graph
}

/// Makes `state` the instance's current one. `restore` says that it is meant to be an older version.
pub fn push_state(subject: Subject, instance: usize, state: &BlobId, restore: bool) -> TaskGraph {
    let inputs = Map::from_iter([("state", state.0.as_str().into()), ("restore", restore.into())]);
    on_one_instance(subject, instance, PUSH_STATE, inputs)
}

pub fn unlock_state(subject: Subject, instance: usize, lock_id: &str) -> TaskGraph {
    on_one_instance(subject, instance, UNLOCK, Map::from_iter([("id", lock_id.into())]))
}

/// Runs one of kedge's own tasks on each of these instances, all at once.
pub fn on_each<'a>(name: &str, tasks: impl IntoIterator<Item = (usize, &'a str)>) -> TaskGraph {
    let mut graph = TaskGraph::of(DiGraph::new());
    for (instance, implementation) in tasks {
        graph.tasks.add_node(Task::built_in(instance, name, implementation, Map::new()));
    }
    graph
}

/// One of kedge's own tasks, on one instance.
pub fn on_one_instance(subject: Subject, instance: usize, implementation: &str, inputs: Map) -> TaskGraph {
    let task = Task::built_in(instance, implementation.trim_start_matches("tf."), implementation, inputs);
    graph::one_task_each(subject, Order::None, |own| (own == instance).then(|| task.clone()))
}

fn on_modules(operation: &str, inputs: Map) -> OperationRun<'_> {
    OperationRun { operation, inputs, may_override: true, needs_applied_module: true }
}

impl OperationRun<'_> {
    fn build(&self, subject: Subject, parameters: &Map) -> Result<TaskGraph> {
        let selection = Selection::read(subject, parameters)?;
        let (mut sequences, mut not_installed, mut found) = (Vec::new(), Vec::new(), false);
        for (position, instance) in subject.instances.iter().enumerate() {
            let node = subject.node(position);
            let mut sequence = Sequence::default();
            if let Some((name, operation)) = find(node, self.operation).filter(|_| selection.has(position)) {
                found = true;
                let reached = instance.state >= InstanceState::Configuring && instance.state.is_live();
                if self.needs_applied_module && instance.is_removed {
                    not_installed.push(format!("`{}` is no longer in the blueprint", node.id));
                } else if self.needs_applied_module && abilities(node).holds_state && !reached {
                    not_installed.push(format!("`{}` is not installed", node.id));
                } else {
                    self.check_inputs(name, operation)?;
                    let mut operation = operation.clone();
                    operation.inputs.extend(self.inputs.clone());
                    sequence.then([Task::run(position, None, name, operation)]);
                }
            }
            sequences.push(sequence);
        }
        if !found && (selection.by_name || !self.needs_applied_module) {
            return Err(self.no_such_operation(subject, &selection).kind(ErrorKind::NotFound));
        }
        if selection.by_name {
            Error::all(
                not_installed
                    .drain(..)
                    .map(|problem| Error::new(problem).help("run the `install` workflow first")),
            )?;
        }
        let ordered = flag(parameters, "run_by_dependency_order") != Some(false);
        let graph =
            graph::combine(subject, sequences, if ordered { Order::TargetsFirst } else { Order::None });
        Ok(TaskGraph {
            notes: not_installed.iter().map(|problem| format!("{problem}, so it is left out")).collect(),
            ..graph
        })
    }

    fn check_inputs(&self, name: &str, operation: &Operation) -> Result<()> {
        match self.inputs.names().find(|input| operation.inputs.contains(input)) {
            Some(input) if !self.may_override => {
                Err(Error::new(format!("`{name}` already has the input `{input}`"))
                    .help("to replace it, add `-p allow_kwargs_override=true`"))
            }
            _ => Ok(()),
        }
    }

    fn no_such_operation(&self, subject: Subject, selection: &Selection) -> Error {
        if let Some(tool @ ("terratag" | "infracost")) = self.operation.strip_prefix("terraform.") {
            return Error::new(format!("the operation `{}` is not supported", self.operation))
                .help(format!("run {tool} before kedge"));
        }
        let selected = (0..subject.instances.len()).filter(|position| selection.has(*position));
        let names: indexmap::IndexSet<&str> = selected
            .flat_map(|position| subject.node(position).operations.keys())
            .map(String::as_str)
            .collect();
        Error::new(format!("no selected node has the operation `{}`", self.operation)).help(suggestion(
            self.operation,
            names,
            "operations",
        ))
    }
}

/// By its full name, or as in Cloudify by its last part, where only one interface has that.
fn find<'a>(node: &'a Node, name: &str) -> Option<(&'a String, &'a Operation)> {
    node.operations.get_key_value(name).or_else(|| {
        let mut matching = node.operations.iter().filter(|(full, _)| full.rsplit('.').next() == Some(name));
        matching.next().filter(|_| matching.next().is_none())
    })
}

fn map(parameters: &Map, name: &str) -> Map {
    parameters.get(name).and_then(Value::as_map).cloned().unwrap_or_default()
}
