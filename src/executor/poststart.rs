//! Runs `poststart` again on other instances, when a plugin asks for that.
//!
//! The AWS plugin notes there what a drift is measured from. Starting a machine changes its interfaces and addresses,
//! so without this they would seem to have drifted at once.

use std::cell::Cell;

use super::{Job, operation};
use crate::blueprint::LIFECYCLE;
use crate::model::{Event, EventKind, Level, Purpose, Result};
use crate::workflow::{Call, Task};

thread_local! {
    /// What is repeated may not ask for more, or two plugins could go on for ever.
    static IS_REPEATING: Cell<bool> = const { Cell::new(false) };
}

/// Only operations of the asking plugin are run, and only on the targets of its instance's relationships.
pub fn repeat(job: &Job, asking: &Call, instance_ids: &[String]) -> Result<()> {
    if IS_REPEATING.replace(true) {
        return Ok(());
    }
    let repeated = instance_ids.iter().try_for_each(|id| repeat_on(job, asking, id));
    IS_REPEATING.set(false);
    repeated
}

fn repeat_on(job: &Job, asking: &Call, id: &str) -> Result<()> {
    let (deployment, name) = (&job.deployment, format!("{LIFECYCLE}.poststart"));
    let warn = |why: &str| {
        let (origin, text) =
            (deployment.origin_of(asking), format!("`poststart` of `{id}` is not repeated: {why}"));
        job.emit(&Event::new(EventKind::Log(Level::Warning), Some(&origin), text))
    };
    let is_target = deployment.instances[asking.instance].links.iter().any(|link| link.target_id == id);
    let Some(instance) = deployment.position(id).filter(|_| is_target) else {
        return warn("this node has no relationship to it");
    };
    let Some(mut operation) = deployment.node(instance).operations.get(&name).cloned() else { return Ok(()) };
    if operation.package != asking.operation.package {
        return warn("it is not of this plugin");
    }
    operation.max_retries = Some(0);
    let Some(mut call) = Task::run(instance, None, &name, operation).call().cloned() else { return Ok(()) };
    // It is a part of the operation that asks, which has been let through.
    call.options.is_cleared = true;
    // Its own key keeps it apart from the same operation that another task runs.
    call.round = Some(format!("for {}", asking.key(&deployment.instances)));
    operation::run(job, Purpose::Run, &call, 0).map(drop).or_else(|error| warn(error.message()))
}
