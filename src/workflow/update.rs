//! Takes a deployment to its new definition: uninstalls what has gone, then installs and updates the rest.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::graph::{self, OnFailure, Order, Task, TaskGraph};
use super::lifecycle::{Steps, check_modules_are_there, sequences};
use super::{LIFECYCLE, Subject};
use crate::blueprint::Node;
use crate::model::{InstanceState, Result, When};
use crate::plugin::MODULE_TYPE;

/// Instances are named by id. A saved plan stores this: a field may be added, with a default, but never renamed.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Update {
    /// For each Module, which tells by itself whether its source or values have changed.
    pub when: When,
    /// Those whose node the new definition changes.
    pub changed: HashSet<String>,
    pub install: HashSet<String>,
    /// First. With `install`, that is a reinstall.
    pub uninstall: HashSet<String>,
    pub left_alone: HashSet<String>,
    /// Whether what is only uninstalled goes last.
    pub install_first: bool,
    pub ignore_failure: bool,
}

pub fn can_update(node: &Node) -> bool {
    node.operations.contains_key(&format!("{LIFECYCLE}.update"))
}

/// `done` has the keys of the tasks that an earlier part of the same change has finished.
pub fn update(subject: Subject, update: &Update, done: &HashSet<String>) -> Result<TaskGraph> {
    let is_among = |set: &HashSet<String>, instance: usize| {
        let id = &subject.instances[instance].id;
        set.contains(id) && !update.left_alone.contains(id)
    };
    let installs = |instance| is_among(&update.install, instance);
    let is_deleted = |instance: usize| {
        let delete = format!("{LIFECYCLE}.delete");
        let operation = subject.node(instance).operations.get(&delete).cloned().unwrap_or_default();
        Task::run(instance, None, &delete, operation)
            .call()
            .is_some_and(|call| done.contains(&call.key(subject.instances)))
    };
    // What has been destroyed to be reinstalled must not be destroyed again once it is half back.
    let uninstalls =
        |instance| is_among(&update.uninstall, instance) && !(installs(instance) && is_deleted(instance));
    check_modules_are_there(subject, &installs)?;

    let removal = |is_now: &dyn Fn(usize) -> bool| {
        let fill = |steps: &mut Steps, instance: usize| {
            if uninstalls(instance) && is_now(instance) {
                steps.uninstall(subject.instances[instance].state);
            }
        };
        let on_failure = if update.ignore_failure { OnFailure::Ignore } else { OnFailure::Skip };
        TaskGraph { on_failure, ..graph::weave(subject, sequences(subject, fill), Order::SourcesFirst) }
    };
    let fill = |steps: &mut Steps, position: usize| {
        let instance = &subject.instances[position];
        let stays =
            !instance.is_removed && !uninstalls(position) && !update.left_alone.contains(&instance.id);
        let is_changed = is_among(&update.changed, position);
        match instance.state {
            _ if installs(position) && uninstalls(position) => steps.install(InstanceState::Deleted),
            InstanceState::Started if !stays => {}
            InstanceState::Started if is_changed => {
                ["preupdate", "update", "postupdate"]
                    .into_iter()
                    .for_each(|name| steps.operation(LIFECYCLE, name));
            }
            InstanceState::Started if subject.node(position).is_a(MODULE_TYPE) => {
                steps.operation(LIFECYCLE, "update")
            }
            state if installs(position) => steps.install(state),
            _ => {}
        }
    };
    let goes_last = |instance| update.install_first && !installs(instance);
    let mut graph = TaskGraph::of(Default::default())
        .then(removal(&|instance| !goes_last(instance)))
        .then(graph::weave(subject, sequences(subject, fill), Order::TargetsFirst))
        .then(removal(&goes_last));
    graph.calls_mut().for_each(|call| call.directions.when = update.when);
    Ok(graph)
}
