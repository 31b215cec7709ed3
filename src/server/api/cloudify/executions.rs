//! Executions.

use axum::http::StatusCode;
use serde_json::{Value as Json, json};

use super::common::{deployment_keys, refuse_wait_after_fail, unsupported};
use crate::api::Time;
use crate::api::executions::{
    ActOnExecution, ExecutionResource, FindExecutions, StartExecution, known_to_cfy,
};
use crate::manager::{Execution, ExecutionFilter, Start, Started, Window};
use crate::model::{ErrorKind, ExecutionStatus};
use crate::server::api::listing::List;
use crate::server::api::request::{arguments, start};
use crate::server::api::{get, listing, post};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;

/// After it has deleted a deployment, `cfy` looks for this workflow of it, and fails on an error.
const DELETION: &str = "delete_deployment_environment";

pub fn routes() -> Vec<Route> {
    vec![
        get("/executions", "List executions").lists(list).query::<FindExecutions>(),
        post("/executions", "Start a workflow, or leave it to a schedule that runs once")
            .gives(run)
            .takes::<StartExecution>()
            .creates(),
        get("/executions/{id}", "Show an execution")
            .gives(|call| shown(call, &call.manager.executions().get(call.segment("id"))?)),
        post("/executions/{id}", "`cancel`, `force-cancel`, `kill`, `resume` or `force-resume` an execution")
            .gives(act)
            .takes::<ActOnExecution>(),
    ]
}

/// Runs it in the background, and answers with its execution.
pub fn launched(call: &Call, started: Started) -> Answer<ExecutionResource> {
    shown(call, &call.launch(started)?)
}

fn shown(call: &Call, execution: &Execution) -> Answer<ExecutionResource> {
    Ok(ExecutionResource::new(execution, call.reveal()?))
}

fn list(call: &Call) -> Answer<List<ExecutionResource>> {
    let (find, reveal) = (call.query::<FindExecutions>()?, call.reveal()?);
    let deployments = match deployment_keys(call, &find.deployment_id) {
        Err(failure) if failure.status == StatusCode::NOT_FOUND && find.workflow_id == [DELETION] => {
            return listing::paged(call, [], 0);
        }
        found => found?,
    };
    let statuses = statuses(&find.status);
    if statuses.is_empty() && !find.status.is_empty() {
        return listing::paged(call, [], 0);
    }
    let (workflows, with_system) = (find.workflow_id, find._include_system_workflows);
    let filter = ExecutionFilter { deployments, workflows, statuses, with_system };
    let applied = ["deployment_id", "workflow_id", "status", "_include_system_workflows"];
    let window = listing::window(call, &applied, &["created_at", "started_at"])?;
    let page = call.manager.executions().page(&filter, window.unwrap_or(Window::ALL))?;
    let row = |own: &Execution| ExecutionResource::new(own, reveal);
    match window {
        Some(_) => listing::paged(call, page.items.iter().map(row), page.total),
        None => listing::list(call, page.items, cheap_keys, |own| Ok(row(own))),
    }
}

/// The stored ones that the parameter `status` means.
fn statuses(names: &[String]) -> Vec<ExecutionStatus> {
    let named = names.iter().filter_map(|name| serde_json::from_value(name.as_str().into()).ok());
    let mut statuses: Vec<ExecutionStatus> =
        named.filter(|status| known_to_cfy(*status) == *status).collect();
    if statuses.contains(&known_to_cfy(ExecutionStatus::AwaitingApproval)) {
        statuses.push(ExecutionStatus::AwaitingApproval);
    }
    statuses
}

/// The keys that a long list can be sorted by at little cost.
fn cheap_keys(execution: &Execution) -> Json {
    json!({
        "id": execution.id,
        "deployment_id": execution.deployment_id,
        "workflow_id": execution.workflow_id,
        "status": known_to_cfy(execution.status),
        "status_display": execution.status.shown(),
        "created_at": Time(execution.created_at),
        "created_by": execution.created_by,
    })
}

fn run(call: &Call) -> Answer<ExecutionResource> {
    let request: StartExecution = call.body()?;
    refuse_wait_after_fail(request.wait_after_fail)?;
    let StartExecution { workflow_id, allow_custom_parameters, force, dry_run: is_dry_run, .. } = request;
    let (deployment, parameters) =
        (call.manager.deployments().get(&request.deployment_id)?, arguments(request.parameters));
    let start =
        Start { workflow_id, parameters, allow_custom_parameters, force, is_dry_run, ..Start::default() };
    let (status, time) = match request.scheduled_time {
        Some(time) => ("scheduled", time),
        None => match call.manager.executions().start(&deployment, &start) {
            Err(error) if request.queue && error.kind == ErrorKind::Busy => ("queued", "+0s".to_owned()),
            started => return launched(call, started?),
        },
    };
    if is_dry_run {
        return Err(unsupported(
            &format!("a `dry_run` that is {status}"),
            "start it when the deployment is free",
        ));
    }
    let schedule = call.manager.schedules().schedule_once(&deployment.id, start, time, None)?;
    Ok(ExecutionResource::to_come(schedule, status, call.reveal()?))
}

fn act(call: &Call) -> Answer<ExecutionResource> {
    let ActOnExecution { action, force, allow_protected, rollback_on_failure } = call.body()?;
    let (id, how) = (call.segment("id"), start(force, allow_protected, rollback_on_failure));
    let in_a_hurry = match action.as_str() {
        // The operations that did not finish are always run again.
        "resume" | "force-resume" => return launched(call, call.manager.executions().resume(id, &how)?),
        "cancel" => false,
        "force-cancel" | "kill" => true,
        other => {
            let help = "use `cancel`, `force-cancel`, `kill`, `resume` or `force-resume`";
            return Err(unsupported(&format!("the `action` `{other}`"), help));
        }
    };
    if force || allow_protected || rollback_on_failure {
        return Err(Failure::bad_request(
            "`force`, `allow_protected` and `rollback_on_failure` are for a resume",
        ));
    }
    shown(call, &call.manager.executions().cancel(id, in_a_hurry)?)
}
