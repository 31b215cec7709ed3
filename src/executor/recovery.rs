//! Ends the tasks that were running when their kedge died.

use super::Job;
use super::attempt::{self, Attempt};
use super::remote::{self, Ending};
use crate::model::{Error, Event, EventKind, Level, Map, Origin, Outcome, Purpose, Result};
use crate::store::{RunningTask, TaskEnd};

/// Stores what a task has left. It is `Busy`, and stays running, while its work goes on.
///
/// A job that is to stop waits until the work here has stopped. For a worker it waits only if `waits_for_worker`.
pub fn recover(job: &Job, task: &RunningTask, waits_for_worker: bool) -> Result<()> {
    let Some(instance) = job.deployment.position(&task.instance_id) else {
        // It was being planned for an update that has not been made.
        std::fs::remove_dir_all(job.machine.instance_folder(job.deployment.stored.key, &task.instance_id))
            .ok();
        return end(job, task, None, "interrupted", &Map::new());
    };
    let origin = origin(job, instance, task);
    let within = |error: Error| error.within(format!("node `{}`", origin.node_id));
    if let Some(ending) = remote::rejoin(job, &task.id, waits_for_worker).map_err(within)? {
        let Err(error) = take(job, task, &origin, ending)? else { return Ok(()) };
        let trouble = if job.stop.is_requested() { error.after_first() } else { Some(error) };
        return trouble.iter().try_for_each(|error| {
            job.emit(&Event::new(EventKind::Log(Level::Warning), Some(&origin), error.to_string()))
        });
    }
    let Outcome { runtime_properties, result } = attempt::run(&Attempt {
        job,
        purpose: Purpose::Recover,
        task,
        origin: &origin,
        call: None,
        retried: 0,
    });
    result.map_err(within)?;
    end(job, task, Some(&origin), "interrupted", &runtime_properties)
}

/// For a resume: waits for the worker that has the task, and takes its result. False if none has it.
pub fn await_worker(job: &Job, task: &RunningTask) -> Result<bool> {
    let Some(instance) = job.deployment.position(&task.instance_id) else { return Ok(false) };
    let Some(ending) = remote::rejoin(job, &task.id, true)? else { return Ok(false) };
    let origin = origin(job, instance, task);
    take(job, task, &origin, ending)?
        .map(|()| true)
        .map_err(|error| error.within(format!("node `{}`", origin.node_id)))
}

/// Stores how it has ended on a worker, and returns that.
fn take(job: &Job, task: &RunningTask, origin: &Origin, ending: Ending) -> Result<Result<()>> {
    let Outcome { runtime_properties, result } = match ending {
        Ending::Done(outcome) => outcome,
        Ending::Lost(loss) => attempt::after_loss(job, task, origin, loss),
    };
    end(job, task, Some(origin), if result.is_ok() { SUCCEEDED } else { "failed" }, &runtime_properties)?;
    Ok(result.map(drop))
}

const SUCCEEDED: &str = "succeeded";

fn end(
    job: &Job,
    task: &RunningTask,
    origin: Option<&Origin>,
    how: &str,
    runtime_properties: &Map,
) -> Result<()> {
    let kind = if how == SUCCEEDED { EventKind::TaskSucceeded } else { EventKind::TaskFailed };
    let event = &Event::new(kind, origin, format!("Task {how} '{}'", task.implementation));
    job.observer.event(event);
    let (deployment, succeeded) = (job.deployment.stored.key, Some(how == SUCCEEDED));
    job.store.end_task(&TaskEnd { deployment, task, succeeded, runtime_properties, event })
}

fn origin(job: &Job, instance: usize, task: &RunningTask) -> Origin {
    Origin { operation: Some(task.operation.clone()), ..job.deployment.origin(instance) }
}
