//! One try at an operation: evaluates its request, and hands that to the plugin.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::changed_reads::changed_reads;
use super::host::LocalHost;
use super::operation::RETRIES_WHEN_ASKED;
use super::remote::{self, Ending, WorkerAccess};
use super::{Job, NestedCall, StoredRuntime, View, Warnings, upstream};
use crate::blueprint::{self, Node, Operation, Topology};
use crate::model::{
    Answer, Effect, Error, ErrorKind, Host, ListedInstance, Map, Origin, Outcome, PluginContext, Preview,
    Purpose, Request, Result, ScriptContext, Upstream, Value,
};
use crate::plugin::{self, ComponentTask};
use crate::store::{RemoteOperation, RunningTask};
use crate::workflow::Call;

pub struct Attempt<'a> {
    pub job: &'a Job,
    pub purpose: Purpose,
    pub task: &'a RunningTask,
    pub origin: &'a Origin,
    /// None for a recovery, which needs no inputs.
    pub call: Option<&'a Call>,
    /// How many tries came before this one.
    pub retried: i64,
}

pub fn run(attempt: &Attempt<'_>) -> Outcome {
    try_to_run(attempt).unwrap_or_else(|error| Outcome { runtime_properties: Map::new(), result: Err(error) })
}

/// Has the plugin note that nothing is known of how far the attempt got, as after a crash that has left no folder.
pub fn after_loss(job: &Job, task: &RunningTask, origin: &Origin, loss: Error) -> Outcome {
    let warnings = Arc::new(Warnings::default());
    let job = &Job { observer: warnings.clone(), ..job.clone() };
    let Outcome { runtime_properties, result } =
        run(&Attempt { job, purpose: Purpose::Recover, task, origin, call: None, retried: 0 });
    let troubles = warnings.take().into_iter().map(|(_, text)| Error::new(text)).chain(result.err());
    Outcome { runtime_properties, result: Err(troubles.fold(loss, Error::and)) }
}

fn try_to_run(attempt @ &Attempt { job, purpose, task, origin, call, .. }: &Attempt<'_>) -> Result<Outcome> {
    let own = job.deployment.position(&task.instance_id).ok_or_else(|| Error::new("the instance is gone"))?;
    if purpose != Purpose::Recover && job.stop.is_requested() {
        return Err(Error::cancelled());
    }
    let scope = job
        .plan_context
        .as_ref()
        .filter(|_| purpose == Purpose::Plan)
        .map(|plan_context| plan_context.scope(&job.deployment, own));
    let view = match (&scope, purpose) {
        (Some(scope), _) => View::Planned(scope),
        // What has a saved plan and no fallback reads only from nodes that do not change.
        (None, Purpose::Prepare)
            if !call.is_some_and(|call| call.options.is_cleared && call.options.fallback.is_none()) =>
        {
            View::AheadOfRun
        }
        (None, Purpose::Locate) => View::Installed,
        _ => View::Now,
    };
    let runtime = StoredRuntime {
        store: &job.store,
        deployment: &job.deployment,
        source: Some(call.map_or(own, |call| call.instance)),
        target: call.and_then(|call| call.link).map(|(target, _)| target),
        view,
        worker: job.tag_of(own).map(|_| WorkerAccess { job, instance: own }),
    };
    let mut request = request(attempt, own, &runtime)?;
    let effect = call.filter(|_| matches!(purpose, Purpose::Run | Purpose::Plan)).map(Call::effect);
    let new_upstream = match (effect, call) {
        (Some(Effect::Applies), _) => upstream::fingerprint_if_changed(job, own)?,
        (Some(Effect::Unforeseeable), Some(call)) => {
            upstream::note_script(job, call.instance, &task.id).map(|()| None)?
        }
        _ => None,
    };
    request.options.upstream = if new_upstream.is_some() { Upstream::Changed } else { Upstream::Unchanged };
    let applying = scope.as_ref().filter(|_| effect == Some(Effect::Applies));
    applying.iter().for_each(|scope| scope.brief(&mut request.options));
    let component = ComponentTask::named(&task.implementation);
    let own_limit = match component {
        Some(_) => request.inputs.get("timeout").and_then(Value::as_i64).map(|seconds| seconds as f64),
        None => call.and(plugin::time_limit(&request.properties)),
    };
    let limits = [call.and_then(|call| call.operation.timeout), own_limit];
    let limit = limits.into_iter().flatten().filter(|seconds| *seconds > 0.0).reduce(f64::min);
    let host = LocalHost::new(job, own, origin, runtime, seconds(limit))
        .for_a_script(request.script_context.is_some());
    request.values().for_each(|value| host.conceal(&value));
    if request.script_context.is_some() {
        conceal_parts(&request, job.deployment.node(own), &job.deployment.topology, &host);
    }
    let mut runtime_properties = Map::new();
    let run = || {
        if let Some(task) = component {
            let outer_plan = scope.as_ref().map(|scope| scope.for_a_child(&job.store, &request.options));
            let call = NestedCall { task, job, instance: own, request: &request, host: &host, outer_plan };
            return job.nesting.run(&call, &mut runtime_properties);
        }
        let outcome = match job.tag_of(own).filter(|_| purpose != Purpose::Recover) {
            None => plugin::run(&request, &job.machine, &host),
            Some(tag) => {
                let time_limit_millis = seconds(limit).and_then(|limit| limit.as_millis().try_into().ok());
                let order = RemoteOperation {
                    request,
                    origin: origin.clone(),
                    tag: tag.to_owned(),
                    time_limit_millis,
                };
                match remote::run(job, &order, &host)? {
                    Ending::Done(outcome) => outcome,
                    Ending::Lost(loss) => after_loss(job, task, origin, loss),
                }
            }
        };
        runtime_properties = outcome.runtime_properties;
        outcome.result
    };
    let result = match &scope {
        Some(scope) => scope.preview(effect.unwrap_or(Effect::None), || {
            let Answer::Preview(mut preview) = run()? else { return Ok(Preview::default()) };
            let foreseen = preview.foreseen.iter_mut().flat_map(|foreseen| foreseen.properties.values_mut());
            foreseen.for_each(|value| host.mark_restricted(value));
            preview
                .changed_reads
                .extend(applying.into_iter().flat_map(|scope| changed_reads(scope, &runtime)));
            Ok(*preview)
        }),
        None => run(),
    };
    let noted = note_sensitive_variables(attempt, own, &mut runtime_properties);
    runtime_properties.values_mut().for_each(|value| host.mark_restricted(value));
    let mut outcome =
        Outcome { runtime_properties, result: result.and_then(|answer| noted.map(|()| answer)) };
    outcome.result = outcome.result.map_err(|error| match call {
        Some(call) if error.kind == ErrorKind::Cancelled && host.is_overdue() && !job.stop.is_requested() => {
            timed_out(&call.operation, limit.unwrap_or_default(), error)
        }
        _ => error,
    });
    outcome.result = outcome.result.map_err(|error| error.map_text(|text| host.redact(text)));
    if let Some(upstream) = new_upstream.filter(|_| purpose == Purpose::Run) {
        outcome.result =
            outcome.result.and_then(|answer| upstream::note_apply(job, own, &upstream).map(|()| answer));
    }
    if let Ok(Answer::Returned(value)) = &mut outcome.result {
        host.mark(value);
    }
    Ok(outcome)
}

/// A command may print a secret by itself, though it was given only a longer text that `concat` has made of it.
fn conceal_parts(request: &Request, node: &Node, topology: &Topology, host: &LocalHost<'_>) {
    let mut written: Vec<&Value> = request.written_inputs.values().chain(node.properties.values()).collect();
    while let Some(value) = written.pop() {
        written.extend(value.children());
        // The host conceals what it evaluates, and the request has said what cannot be.
        if value.get("get_secret").is_some() {
            host.evaluate(value).ok();
        }
    }
    topology.inputs.values().filter(|input| blueprint::Call::of(input).is_none()).for_each(|input| {
        host.conceal(&input.secret_parts().into());
    });
}

/// Takes what an operation has learnt of its source out of its runtime properties, and stores that.
fn note_sensitive_variables(
    &Attempt { job, origin, call, .. }: &Attempt<'_>,
    own: usize,
    published: &mut Map,
) -> Result<()> {
    let ((names, is_whole), key) = (plugin::take_sensitive_variables(published), job.deployment.stored.key);
    // Any other operation works on the source of the last apply.
    let inputs =
        call.filter(|call| is_whole && call.effect() == Effect::Applies).map(|call| &call.operation.inputs);
    let source = inputs.and_then(|inputs| plugin::source_id(job.deployment.node(own), inputs));
    job.store.note_source(key, &origin.node_id, source.as_ref(), &names)?;
    let decides = inputs.into_iter().flat_map(Map::values).any(|input| !input.undecided_parts().is_empty());
    if decides { job.store.set_unmarked(key) } else { Ok(()) }
}

fn request(
    attempt @ &Attempt { job, purpose, task, call, .. }: &Attempt<'_>,
    own: usize,
    runtime: &StoredRuntime<'_>,
) -> Result<Request> {
    let Job { store, deployment, .. } = job;
    let evaluate = |values: &Map, instance: usize| {
        let (own, mut errors) = (deployment.reference(instance), Vec::new());
        let mut values = values.clone();
        for value in values.values_mut() {
            *value = blueprint::evaluate(value, &deployment.topology, Some(&own), runtime).unwrap_or_else(
                |error| {
                    errors.push(error);
                    Value::unknown()
                },
            );
        }
        (values, Error::all(errors))
    };
    let strictly = |values: &Map, instance| {
        let (values, result) = evaluate(values, instance);
        result.map(|()| values)
    };
    let (mut properties, mut resolved) = evaluate(&deployment.node(own).properties, own);
    // An output that the same update has yet to add must not hide the settings beside it.
    if purpose == Purpose::Locate && resolved.is_err() {
        let reference = deployment.reference(own);
        let evaluate =
            |value: &Value| blueprint::evaluate(value, &deployment.topology, Some(&reference), runtime);
        (properties, resolved) = (deployment.node(own).properties.clone(), Ok(()));
        properties.values_mut().for_each(|value| evaluate_in_parts(value, &evaluate));
    }
    let runs_on = plugin::runs_on(&task.implementation, deployment.node(own));
    let runs_on = runs_on.and_then(|node_id| deployment.linked_instance(own, node_id));
    // A script asks for its peer's properties if it wants them, and so does not fail over those that it never reads.
    let script = call.filter(|call| call.operation.runs_foreign_code());
    let peer = call.filter(|_| script.is_none()).and_then(|call| call.own_and_peer().1).or(runs_on);
    let written_in = deployment.node(call.map_or(own, |call| call.instance));
    let former_archive = call.and_then(|call| call.archive.as_ref()).or(written_in.archive.as_ref());
    let written_inputs = call.map(|call| call.operation.inputs.clone()).unwrap_or_default();
    Ok(Request {
        purpose,
        task: task.id.clone(),
        force: job.force,
        accepts_untracked: job.accepts_untracked,
        options: call.map(|call| call.options.clone()).unwrap_or_default(),
        deployment: deployment.stored.key,
        deployment_id: deployment.stored.id.clone(),
        resources: store.resource_count(deployment.stored.key, &task.instance_id)?,
        instance_id: task.instance_id.clone(),
        implementation: task.implementation.clone(),
        script_context: script.map(|call| script_context(attempt, call)).transpose()?,
        plugin_context: script.map(|call| plugin_context(job, own, &call.operation)).transpose()?.flatten(),
        properties,
        unresolved: resolved.err(),
        peer_properties: peer.map(|peer| strictly(&deployment.node(peer).properties, peer)).transpose()?,
        inputs: strictly(&written_inputs, own)?,
        written_inputs,
        blueprint: former_archive.unwrap_or(&deployment.stored.details.archive).clone(),
        state: store.latest_state(deployment.stored.key, &task.instance_id)?.map(|state| state.blob),
        baseline: store
            .latest_applied_state(deployment.stored.key, &task.instance_id)?
            .map(|state| state.blob),
        record: store.record(deployment.stored.key, &task.instance_id)?,
    })
}

/// Each function that fails becomes unknown.
fn evaluate_in_parts(value: &mut Value, evaluate: &dyn Fn(&Value) -> Result<Value>) {
    match blueprint::Call::of(value) {
        Some(_) => *value = evaluate(value).unwrap_or_else(|_| Value::unknown()),
        None => value.children_mut().for_each(|child| evaluate_in_parts(child, evaluate)),
    }
}

fn script_context(&Attempt { job, origin, retried, .. }: &Attempt<'_>, call: &Call) -> Result<ScriptContext> {
    let (stored, execution) = (&job.deployment.stored, job.store.execution(&job.execution_id)?);
    Ok(ScriptContext {
        script: call.operation.is_script.then(|| call.operation.implementation.clone()),
        operation: call.name.clone(),
        between: origin.between.clone(),
        retry_number: retried,
        max_retries: call.operation.max_retries.unwrap_or(RETRIES_WHEN_ASKED),
        workflow_id: execution.map(|execution| execution.workflow_id).unwrap_or_default(),
        blueprint_id: stored.blueprint_id.clone(),
        display_name: stored.details.display_name.clone(),
        creator: stored.details.created_by.clone(),
    })
}

fn plugin_context(
    Job { store, deployment, .. }: &Job,
    own: usize,
    operation: &Operation,
) -> Result<Option<Box<PluginContext>>> {
    let Some(package) = operation.package.clone() else { return Ok(None) };
    let archive = store.plugin_archive(&package.id())?.ok_or_else(|| {
        Error::new(format!("the plugin `{}` has been deleted", package.id()))
            .help("upload that version again: kedge plugins upload PATH_OR_URL")
    })?;
    // A worker can read only the blobs of its operation's deployment.
    store.keep_blob(deployment.stored.key, &archive)?;
    let states: HashMap<_, _> =
        store.instances(deployment.stored.key)?.into_iter().map(|own| (own.id, own.state)).collect();
    let instances = deployment.instances.iter().map(|own| ListedInstance {
        id: own.id.clone(),
        node_id: own.node_id.clone(),
        state: states.get(&own.id).copied().unwrap_or(own.state),
    });
    let delete = deployment.node(own).operations.get(&format!("{}.delete", blueprint::LIFECYCLE));
    let start = operation.namespace.len() + package.plugin.len() + 1;
    Ok(Some(Box::new(PluginContext {
        function: operation.implementation.get(start..).unwrap_or_default().to_owned(),
        package,
        archive,
        has_delete: delete.is_some_and(|own| own.package.is_some()),
        resource_tags: deployment.topology.resource_tags.clone(),
        instances: instances.collect(),
    })))
}

/// `stop` may say more than that the operation was stopped, and then it is not retried.
fn timed_out(operation: &Operation, limit: f64, stop: Error) -> Error {
    let more = stop.after_first();
    let recoverable = operation.timeout_recoverable == Some(true) && more.is_none();
    let error = Error::new(format!("timed out after {limit} s"))
        .kind(if recoverable { ErrorKind::Transient } else { ErrorKind::Failed })
        .help("raise the `timeout` of the operation or the Module in the blueprint");
    more.into_iter().fold(error, Error::and)
}

pub fn seconds(seconds: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds?).ok()
}
