//! Runs one operation: evaluates its request, hands it to the plugin, and stores the outcome.
//!
//! Every task that can change infrastructure passes through `run`.

use std::time::{Duration, Instant};

use super::Job;
use super::host::LocalHost;
use super::runtime::{StoredRuntime, View};
use crate::blueprint::{self, Operation};
use crate::model::{
    Error, ErrorKind, Event, EventKind, Host, Map, Origin, Outcome, Purpose, Request, Result, Value,
};
use crate::plugin;
use crate::workflow::Call;

const DEFAULT_RETRIES: i64 = 2;
const DEFAULT_RETRY_INTERVAL: Duration = Duration::from_secs(1);
const STOP_POLL: Duration = Duration::from_millis(50);

pub fn run(job: &Job, purpose: Purpose, call: &Call) -> Result<()> {
    let (own, _) = call.own_and_peer();
    let id = |instance: usize| job.deployment.instances[instance].id.clone();
    let origin = Origin {
        operation: Some(call.name.clone()),
        between: call.link.map(|(target, _)| (id(call.instance), id(target))),
        ..job.deployment.origin(own)
    };
    let event = |kind, message: String| Event::new(kind, Some(&origin), message);
    let implementation = &call.operation.implementation;
    if purpose == Purpose::Run {
        job.emit(&event(EventKind::TaskStarted, format!("Task started '{implementation}'")))?;
    }

    let retries = call.operation.max_retries.unwrap_or(DEFAULT_RETRIES);
    let interval = seconds(call.operation.retry_interval).unwrap_or(DEFAULT_RETRY_INTERVAL);
    let mut retried = 0;
    loop {
        let Outcome { runtime_properties, result } = attempt(job, purpose, call, &origin);
        let again = |error: &Error| error.kind == ErrorKind::Transient && (retries < 0 || retried < retries);
        let ending = match &result {
            Ok(()) if purpose == Purpose::Prepare && runtime_properties.is_empty() => return Ok(()),
            Ok(()) => event(EventKind::TaskSucceeded, format!("Task succeeded '{implementation}'")),
            Err(error) if again(error) => {
                event(EventKind::TaskRescheduled, format!("Task will be retried '{implementation}': {error}"))
            }
            Err(error) => event(EventKind::TaskFailed, format!("Task failed '{implementation}': {error}")),
        };
        job.observer.event(&ending);
        let stored = job.store.finish_operation(
            job.deployment.stored.key,
            &id(own),
            &runtime_properties,
            &job.execution_id,
            &ending,
        );
        if ending.kind != EventKind::TaskRescheduled || stored.is_err() {
            return Error::all(result.err().into_iter().chain(stored.err()));
        }
        pause(job, interval)?;
        retried += 1;
    }
}

fn attempt(job: &Job, purpose: Purpose, call: &Call, origin: &Origin) -> Outcome {
    let request = match request(job, purpose, call) {
        Ok(request) => request,
        Err(error) => return Outcome { runtime_properties: Map::new(), result: Err(error) },
    };
    let host = LocalHost {
        job,
        instance: &job.deployment.instances[call.own_and_peer().0],
        origin,
        deadline: seconds(call.operation.timeout)
            .filter(|limit| !limit.is_zero())
            .and_then(|limit| Instant::now().checked_add(limit)),
        secrets: Default::default(),
    };
    for values in [&request.properties, &request.inputs].into_iter().chain(&request.peer_properties) {
        host.conceal(&values.clone().into());
    }
    let mut outcome = plugin::run(&request, &job.site, &host);
    outcome.result = outcome.result.map_err(|error| match error.kind {
        ErrorKind::Cancelled if host.is_overdue() && !job.stop.is_requested() => timed_out(&call.operation),
        _ => error.map_text(|text| host.redact(text)),
    });
    outcome
}

fn request(job: &Job, purpose: Purpose, call: &Call) -> Result<Request> {
    let Job { store, deployment, .. } = job;
    let (own, peer) = call.own_and_peer();
    let runtime = StoredRuntime {
        store,
        deployment,
        source: Some(call.instance),
        target: call.link.map(|(target, _)| target),
        view: if purpose == Purpose::Prepare { View::AheadOfRun } else { View::Now },
    };
    let evaluate = |values: &Map, instance: usize| {
        let (own, mut errors) = (deployment.reference(instance), Vec::new());
        let mut values = values.clone();
        for value in values.values_mut() {
            *value =
                blueprint::evaluate(value, &deployment.plan, Some(&own), &runtime).unwrap_or_else(|error| {
                    errors.push(error);
                    Value::unknown()
                });
        }
        (values, Error::all(errors))
    };
    let strictly = |values: &Map, instance| {
        let (values, result) = evaluate(values, instance);
        result.map(|()| values)
    };
    let (properties, resolved) = evaluate(&deployment.node(own).properties, own);
    let instance_id = deployment.instances[own].id.clone();
    Ok(Request {
        purpose,
        execution_id: job.execution_id.clone(),
        deployment: deployment.stored.key,
        implementation: call.operation.plain_implementation().to_owned(),
        properties,
        unresolved: resolved.err(),
        peer_properties: peer.map(|peer| strictly(&deployment.node(peer).properties, peer)).transpose()?,
        inputs: strictly(&call.operation.inputs, own)?,
        blueprint: deployment.stored.details.archive.clone(),
        state: store.latest_state(deployment.stored.key, &instance_id)?.map(|state| state.blob),
        record: store.record(deployment.stored.key, &instance_id)?,
        instance_id,
    })
}

fn timed_out(operation: &Operation) -> Error {
    let kind =
        if operation.timeout_recoverable == Some(true) { ErrorKind::Transient } else { ErrorKind::Failed };
    Error::new(format!("timed out after {} s", operation.timeout.unwrap_or_default()))
        .kind(kind)
        .help("raise the operation's `timeout` in the blueprint")
}

fn pause(job: &Job, interval: Duration) -> Result<()> {
    let started = Instant::now();
    while !job.stop.is_requested() {
        let Some(left) = interval.checked_sub(started.elapsed()) else { return Ok(()) };
        std::thread::sleep(left.min(STOP_POLL));
    }
    Err(Error::cancelled())
}

fn seconds(seconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds?).ok()
}
