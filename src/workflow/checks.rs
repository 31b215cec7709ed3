//! `check_drift` and `check_status`, and the repairs that may follow a drift check.

use std::collections::BTreeSet;

use super::graph::{self, Call, GraphKind, OnFailure, Order, Task, TaskGraph};
use super::selection::Selection;
use super::steps::{Steps, graph_of};
use super::{LIFECYCLE, Subject, VALIDATION, flag};
use crate::model::{Error, Map, Result, Value};
use crate::plugin::{REPAIR, REPAIR_CHILD, abilities};

const CHECK_DRIFT: &str = "check_drift";
const CHECK_STATUS: &str = "check_status";

pub fn check_drift(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let mut graph = drift_of(subject, &|instance| selection.has(instance), order(parameters));
    graph.calls_mut().for_each(Call::try_script_once);
    let role = GraphKind::CheckDrift { remediate: flag(parameters, "remediate") == Some(true) };
    with_work(TaskGraph { role, on_failure: OnFailure::GoOn, ..graph }, &selection, LIFECYCLE, CHECK_DRIFT)
}

/// The instances that a drift check with no filter looks at.
pub fn with_drift_check(subject: Subject) -> BTreeSet<usize> {
    drift_of(subject, &|_| true, Order::None).calls().map(|call| call.instance).collect()
}

fn drift_of(subject: Subject, is_chosen: &dyn Fn(usize) -> bool, order: Order) -> TaskGraph {
    let fill = |steps: &mut Steps, instance| {
        if is_chosen(instance) {
            steps.lifecycle(&[CHECK_DRIFT]);
            steps.relationships(CHECK_DRIFT, &|_, _| true);
        }
    };
    graph_of(subject, order, fill)
}

pub fn check_status(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let graph = status_of(subject, &|instance| selection.has(instance), order(parameters));
    with_work(graph, &selection, VALIDATION, CHECK_STATUS)
}

/// As in Cloudify, an operation that fails has given its answer, and the workflow succeeds.
pub(super) fn status_of(subject: Subject, is_chosen: &dyn Fn(usize) -> bool, order: Order) -> TaskGraph {
    let fill = |steps: &mut Steps, instance| {
        if is_chosen(instance) {
            steps.operation(VALIDATION, CHECK_STATUS);
        }
    };
    let mut graph = graph_of(subject, order, fill);
    graph.ignore_failures();
    TaskGraph { role: GraphKind::CheckStatus, ..graph }
}

/// `repairs` has each instance with the addresses to put right.
pub fn repair(subject: Subject, repairs: &[(usize, Vec<String>)]) -> TaskGraph {
    let task = |instance| {
        let (_, addresses) = repairs.iter().find(|(repaired, _)| *repaired == instance)?;
        let addresses: Vec<Value> = addresses.iter().map(|address| address.as_str().into()).collect();
        let inputs = Map::from_iter([("addresses", addresses.into())]);
        let repair = if abilities(subject.node(instance)).has_a_deployment { REPAIR_CHILD } else { REPAIR };
        Some(Task::built_in(instance, "kedge.repair", repair, inputs))
    };
    TaskGraph { on_failure: OnFailure::GoOn, ..graph::one_task_each(subject, Order::TargetsFirst, task) }
}

fn order(parameters: &Map) -> Order {
    if flag(parameters, "run_by_dependency_order") == Some(true) { Order::TargetsFirst } else { Order::None }
}

fn with_work(graph: TaskGraph, selection: &Selection, interface: &str, name: &str) -> Result<TaskGraph> {
    if selection.by_name && graph.calls().next().is_none() {
        return Err(Error::new(format!("no selected node has the operation `{interface}.{name}`"))
            .help("name a Module"));
    }
    Ok(graph)
}
