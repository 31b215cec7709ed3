//! Takes over an operation that a worker has, after the kedge that sent it has died.

use std::sync::Arc;

use super::Ending;
use super::supervisor::RemoteSupervisor;
use crate::executor::host::LocalHost;
use crate::executor::{Job, StoredRuntime, Unwatched, View};
use crate::model::{Error, ErrorKind, Host, Purpose, Result, TaskId};
use crate::store::{DispatchStatus, RemoteOperation, Store};

/// What nobody has claimed, and what only prepares or plans, is of no use once its kedge is gone.
pub fn let_go_of_what_only_looks(store: &Store, execution_id: &str) -> Result<()> {
    for dispatch in store.open_dispatches(execution_id)? {
        let runs = store.order(&dispatch.ticket)?.is_some_and(|order| order.request.purpose == Purpose::Run);
        if !store.delete_dispatch(&dispatch.ticket, DispatchStatus::Waiting)? && !runs {
            store.fence_dispatch(&dispatch.ticket)?;
        }
    }
    Ok(())
}

/// None if no worker has the task. Unless it `waits`, it is `Busy` while the work goes on.
pub fn rejoin(job: &Job, task: &TaskId, waits: bool) -> Result<Option<Ending>> {
    for dispatch in job.store.open_dispatches(&task.execution_id)? {
        let Some(order) = job.store.order(&dispatch.ticket)?.filter(|order| order.request.task == *task)
        else {
            continue;
        };
        // A mere look takes every warning for a trouble of the recovery.
        let is_resumed = waits && !job.stop.is_requested();
        let observer = if is_resumed { Arc::clone(&job.observer) } else { Arc::new(Unwatched) };
        let job = &Job { observer, ..job.clone() };
        let host = host_for(job, &order)?;
        let mut supervisor = RemoteSupervisor::new(job, &dispatch.ticket, &order.tag, &host);
        if waits {
            return supervisor.until_over().map(Some);
        }
        return supervisor
            .poll()?
            .map(Some)
            .ok_or_else(|| Error::new("its worker is still at it").kind(ErrorKind::Busy));
    }
    Ok(None)
}

fn host_for<'a>(
    job: &'a Job,
    RemoteOperation { request, origin, .. }: &'a RemoteOperation,
) -> Result<LocalHost<'a>> {
    let position = |id: &String| job.deployment.position(id);
    let own = position(&request.instance_id).ok_or_else(|| Error::new("the instance is gone"))?;
    let (source, target) = origin
        .between
        .as_ref()
        .map_or((Some(own), None), |(source, target)| (position(source), position(target)));
    let worker = Some(super::WorkerAccess { job, instance: own });
    let runtime =
        StoredRuntime { source, target, worker, ..StoredRuntime::of(&job.store, &job.deployment, View::Now) };
    let host = LocalHost::new(job, own, origin, runtime, None).for_a_script(request.script_context.is_some());
    request.values().for_each(|value| host.conceal(&value));
    Ok(host)
}
