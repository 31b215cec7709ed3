//! Tries one operation, stores the outcome, and decides whether it is to be retried.
//!
//! Every task that can change infrastructure passes through `run`, which is where approval is enforced.

use std::time::Duration;

use super::Job;
use super::attempt::{self, Attempt, seconds};
use crate::blueprint::Operation;
use crate::model::{
    Answer, Effect, Error, ErrorKind, Event, EventKind, Level, Outcome, PlanOutcome, Preview, Purpose,
    Result, TaskId,
};
use crate::store::{RunningTask, TaskEnd};
use crate::workflow::Call;

const DEFAULT_RETRIES: i64 = 2;
const DEFAULT_RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// An operation that asks to be retried is waiting for something, and gets what a Cloudify manager gives it.
pub(super) const RETRIES_WHEN_ASKED: i64 = 60;
const INTERVAL_WHEN_ASKED: Duration = Duration::from_secs(15);

pub enum Tried {
    Finished(Answer),
    /// The task stays stored as running, so the caller must try it again, even after a stop.
    RetryAfter(Duration),
}

/// `retried` is the number of tries that came before this one.
pub fn run(job: &Job, purpose: Purpose, call: &Call, retried: i64) -> Result<Tried> {
    let (own, _) = call.own_and_peer();
    if purpose == Purpose::Run && job.deployment.stored.details.require_approval && call.needs_clearance() {
        return Err(Error::new(
            "the deployment requires approval, and no approved plan covers this operation",
        ));
    }
    if let (Some(plan_context), effect @ (Effect::None | Effect::Unforeseeable)) =
        (&job.plan_context, call.effect())
    {
        plan_context.expect_operation(own);
        if effect == Effect::None {
            return Ok(Tried::Finished(Answer::Nothing));
        }
        plan_context.expect_script(call.instance);
        let would_run = Preview { outcome: PlanOutcome::Changes, ..Preview::default() };
        let held = plan_context.scope(&job.deployment, call.instance).held_for_its_own_plan();
        return Ok(Tried::Finished(Answer::Preview(Box::new(held.unwrap_or(would_run)))));
    }
    // A task that was only planned must not count as done.
    let key =
        if purpose == Purpose::Plan { "plan" } else { "" }.to_owned() + &call.key(&job.deployment.instances);
    let origin = job.deployment.origin_of(call);
    let task = RunningTask {
        id: TaskId { execution_id: job.execution_id.clone(), key },
        instance_id: origin.instance_id.clone(),
        operation: call.name.clone(),
        implementation: call.operation.plain_implementation().to_owned(),
    };
    let event = |kind, words: &str, rest: String| {
        let what = if purpose == Purpose::Plan { "Plan" } else { "Task" };
        Event::new(kind, Some(&origin), format!("{what} {words} '{}'{rest}", call.operation.shown()))
    };
    let attempt = Attempt { job, purpose, task: &task, origin: &origin, call: Some(call), retried };
    // Whoever asks decides whether a failure matters.
    if purpose == Purpose::Locate {
        return attempt::run(&attempt).result.map(Tried::Finished);
    }
    if purpose != Purpose::Prepare && retried == 0 {
        let started = event(EventKind::TaskStarted, "started", String::new());
        job.observer.event(&started);
        job.store.start_task(&task, &started)?;
    }

    let Outcome { runtime_properties, result } = attempt::run(&attempt);
    if let Ok(Answer::RepeatPoststart(instances)) = &result {
        super::poststart::repeat(job, call, instances)?;
    }
    let again = result.as_ref().is_err_and(|error| may_retry(&call.operation, error, retried));
    let event = &match &result {
        Ok(_) if purpose == Purpose::Prepare && runtime_properties.is_empty() => {
            return result.map(Tried::Finished);
        }
        Ok(_) if purpose == Purpose::Prepare => {
            Event::new(EventKind::Log(Level::Info), Some(&origin), "Stored what the earlier run left")
        }
        Ok(_) => event(EventKind::TaskSucceeded, "succeeded", String::new()),
        Err(error) if again => event(EventKind::TaskRescheduled, "will be retried", format!(": {error}")),
        Err(error) if error.kind == ErrorKind::Unplanned => {
            event(EventKind::Log(Level::Warning), "held back", format!(": {error}"))
        }
        Err(error) => event(EventKind::TaskFailed, "failed", format!(": {error}")),
    };
    job.observer.event(event);
    // A task that could not store its state stays open, so that the next command recovers it.
    let is_unstored = result.is_err()
        && call.effect() != Effect::Unforeseeable
        && crate::plugin::unstored_run(&job.machine, job.deployment.stored.key, &task.instance_id).is_some();
    let succeeded = (purpose != Purpose::Prepare && !again && !is_unstored).then_some(result.is_ok());
    let end = TaskEnd {
        deployment: job.deployment.stored.key,
        task: &task,
        succeeded,
        runtime_properties: &runtime_properties,
        event,
    };
    let stored = job.store.end_task(&end);
    if !again || stored.is_err() {
        let errors = Error::all(result.as_ref().err().cloned().into_iter().chain(stored.err()));
        return errors.and(result).map(Tried::Finished);
    }
    Ok(Tried::RetryAfter(interval(&call.operation, result.err().map(|error| error.kind))))
}

/// An apply that failed is tried again only if the blueprint asks for that with `max_retries`.
fn may_retry(operation: &Operation, error: &Error, retried: i64) -> bool {
    let allowed = match error.kind {
        ErrorKind::Transient => operation.max_retries.unwrap_or(DEFAULT_RETRIES),
        ErrorKind::Repeatable => operation.max_retries.unwrap_or(0),
        ErrorKind::RetryAsked { .. } => operation.max_retries.unwrap_or(RETRIES_WHEN_ASKED),
        _ => 0,
    };
    allowed < 0 || retried < allowed
}

fn interval(operation: &Operation, failure: Option<ErrorKind>) -> Duration {
    let written = seconds(operation.retry_interval);
    match failure {
        Some(ErrorKind::RetryAsked { after_millis }) => {
            after_millis.map(Duration::from_millis).or(written).unwrap_or(INTERVAL_WHEN_ASKED)
        }
        _ => written.unwrap_or(DEFAULT_RETRY_INTERVAL),
    }
}
