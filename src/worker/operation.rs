//! Handles one operation on a worker: claims it, runs it, and delivers its outcome.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use reqwest::Method;

use super::Worker;
use super::channel::{MessageChannel, Persistence::UntilItArrives};
use super::host::RemoteHost;
use super::lease::WorkdirLease;
use crate::model::remote::{Assignment, frame, unframe};
use crate::model::{
    Answer, Effect, Error, ErrorKind, Host, Level, Map, Outcome, Purpose, Request, Result, locked,
};
use crate::plugin;
use crate::temporal::Activity;

const LOG_INTERVAL: Duration = Duration::from_millis(100);
const WAIT_FOR_ENGINE: Duration = Duration::from_secs(1);
/// So that the server's clock runs out first, and its error says why.
const GRACE: Duration = Duration::from_secs(3);

/// `was_restarted` is for one that an earlier process of this worker has taken from Temporal.
pub fn handle(worker: &Worker, activity: &Activity, was_restarted: bool) -> Result<()> {
    let mut channel = MessageChannel::new(worker, &activity.ticket);
    let claim = format!("?worker={}&restarted={was_restarted}", worker.state.id);
    let assignment: Assignment = match channel.send(Method::POST, &claim, b"", UntilItArrives) {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
        claimed => unframe(&claimed?.unwrap_or_default())?.0,
    };
    channel.go_on_from(assignment.next_message);
    let Request { deployment_id, instance_id, implementation, .. } = &assignment.request;
    let say = |what: &str| (worker.log)(&format!("{deployment_id}/{instance_id}: {implementation} {what}"));
    say(if assignment.request.purpose == Purpose::Recover { "is being recovered" } else { "started" });

    let (is_cancelled, began) = (AtomicBool::new(false), Instant::now());
    let stop = || {
        let is_overdue = assignment
            .time_limit_millis
            .is_some_and(|limit| began.elapsed() > Duration::from_millis(limit) + GRACE);
        let by_itself = is_overdue || is_cancelled.load(Ordering::Relaxed) || worker.is_abandoning();
        worker
            .told_to_stop(&activity.ticket)
            .or(by_itself.then(|| Duration::from_millis(assignment.stop_wait_millis)))
    };
    let host = RemoteHost::new(&channel, &stop, assignment.request.purpose == Purpose::Recover);
    let heartbeat =
        || is_cancelled.fetch_or(worker.temporal.heartbeat(activity).unwrap_or(false), Ordering::Relaxed);
    with_background_task(Duration::from_millis(assignment.heartbeat_millis), &|| _ = heartbeat(), || {
        let outcome = with_background_task(LOG_INTERVAL, &|| host.send_logs(), || {
            run(worker, &assignment.request, &activity.ticket, &host)
        });
        host.send_logs();
        say(if outcome.result.is_ok() { "succeeded" } else { "failed" });
        match channel.send(Method::PUT, "/outcome", &frame(&outcome, b"")?, UntilItArrives) {
            // It has arrived before, and only the reply was lost.
            Err(error) if error.kind == ErrorKind::NotFound => Ok(()),
            sent => sent.map(drop),
        }
    })
}

fn run(worker: &Worker, request: &Request, ticket: &str, host: &RemoteHost) -> Outcome {
    request.values().for_each(|value| host.conceal(&value));
    let lease = match WorkdirLease::take(worker, request, ticket) {
        Ok(lease) => lease,
        Err(error) => return Outcome { runtime_properties: Map::default(), result: Err(error) },
    };
    if request.purpose == Purpose::Run {
        host.log(Level::Info, &format!("Running on the worker at {}", worker.state.host));
    }
    let mut outcome = match request.purpose {
        Purpose::Recover => recover(worker, request, host),
        _ => plugin::run(request, &worker.machine, host),
    };
    outcome.result = outcome.result.map_err(|error| error.map_text(|text| host.redact(text)));
    if let Ok(Answer::Returned(value)) = &mut outcome.result {
        host.mark(value);
    }
    let destroys = request.purpose == Purpose::Run
        && plugin::effect(&request.implementation, &request.inputs) == Effect::Destroys;
    if destroys && outcome.result.is_ok() {
        std::fs::remove_dir_all(worker.machine.instance_folder(request.deployment, &request.instance_id))
            .ok();
    }
    if plugin::unstored_run(&worker.machine, request.deployment, &request.instance_id).is_none() {
        lease.end();
    }
    outcome
}

/// Waits for an engine that has outlived this worker, and stores what it has left. The operation counts as failed.
fn recover(worker: &Worker, request: &Request, host: &RemoteHost) -> Outcome {
    let mut outcome = plugin::run(request, &worker.machine, host);
    while outcome.result.as_ref().is_err_and(|error| error.kind == ErrorKind::Busy) {
        std::thread::sleep(WAIT_FOR_ENGINE);
        outcome = plugin::run(request, &worker.machine, host);
    }
    let interrupted = match host.stop_requested() {
        Some(_) => Error::cancelled(),
        None => Error::new("interrupted: its worker was restarted, and has delivered what it had"),
    };
    let warnings = host.warnings.iter().flat_map(|warnings| locked(warnings).clone()).map(Error::new);
    outcome.result = Err(warnings.chain(outcome.result.err()).fold(interrupted, Error::and));
    outcome
}

/// Repeats `task` on another thread for as long as `work` takes.
fn with_background_task<T>(interval: Duration, task: &(dyn Fn() + Sync), work: impl FnOnce() -> T) -> T {
    let (_working, ended) = mpsc::channel::<()>();
    std::thread::scope(move |scope| {
        let _working = _working;
        scope.spawn(move || {
            while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                task();
            }
        });
        work()
    })
}
