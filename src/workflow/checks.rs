//! `check_drift` and `check_status`, and the repairs that may follow a drift check.

use super::graph::{self, OnFailure, Order, Role, Sequence, Task, TaskGraph};
use super::selection::Selection;
use super::{Subject, flag};
use crate::blueprint::Operation;
use crate::model::{Error, Map, Result, Value};
use crate::plugin::REPAIR;

const CHECK_DRIFT: &str = "cloudify.interfaces.lifecycle.check_drift";
const CHECK_STATUS: &str = "cloudify.interfaces.validation.check_status";

pub fn check_drift(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let role = Role::CheckDrift { remediate: flag(parameters, "remediate") == Some(true) };
    Ok(TaskGraph { role, on_failure: OnFailure::GoOn, ..each(subject, parameters, CHECK_DRIFT)? })
}

/// As in Cloudify, an operation that fails has given its answer, and the workflow succeeds.
pub fn check_status(subject: Subject, parameters: &Map) -> Result<TaskGraph> {
    let graph = each(subject, parameters, CHECK_STATUS)?;
    Ok(TaskGraph { role: Role::CheckStatus, on_failure: OnFailure::Ignore, ..graph })
}

/// `repairs` has each instance with the addresses to put right.
pub fn repair(subject: Subject, repairs: &[(usize, Vec<String>)]) -> TaskGraph {
    let mut sequences: Vec<Sequence> = subject.instances.iter().map(|_| Sequence::default()).collect();
    for (instance, addresses) in repairs {
        let addresses: Vec<Value> = addresses.iter().map(|address| address.as_str().into()).collect();
        let inputs = Map::from_iter([("addresses", addresses.into())]);
        let operation = Operation { implementation: REPAIR.to_owned(), inputs, ..Operation::default() };
        sequences[*instance].then([Task::run(*instance, None, "kedge.repair", operation)]);
    }
    TaskGraph { on_failure: OnFailure::GoOn, ..graph::weave(subject, sequences, Order::TargetsFirst) }
}

fn each(subject: Subject, parameters: &Map, name: &str) -> Result<TaskGraph> {
    let selection = Selection::read(subject, parameters)?;
    let task = |instance: usize| {
        let operation = subject.node(instance).operations.get(name).filter(|_| selection.has(instance))?;
        Some(Task::run(instance, None, name, operation.clone()))
    };
    let instances = 0..subject.instances.len();
    if selection.by_name && !instances.clone().any(|instance| task(instance).is_some()) {
        return Err(Error::new(format!("no selected node has the operation `{name}`")).help("name a Module"));
    }
    let sequence = |instance| {
        let mut sequence = Sequence::default();
        sequence.then(task(instance));
        sequence
    };
    let ordered = flag(parameters, "run_by_dependency_order") == Some(true);
    let order = if ordered { Order::TargetsFirst } else { Order::None };
    Ok(graph::weave(subject, instances.map(sequence).collect(), order))
}
