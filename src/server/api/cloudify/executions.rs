//! Executions.

use axum::http::{Method, StatusCode};
use serde_json::{Value as Json, json};

use super::common::{guarded, named_deployments, refuse_wait_after_fail, unsupported};
use crate::manager::{Start, Started};
use crate::model::{ErrorKind, ExecutionStatus, Reveal, Role};
use crate::server::api::request::{self, arguments, values};
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};
use crate::server::route::Route;
use crate::store::{Execution, ExecutionFilter, StoredSchedule, Window};
use crate::view::{USUAL_VISIBILITY, executions, extended, owned, time};

/// A run that is queued or scheduled has a `schedule_id`, and no `id` until it starts.
pub const EXECUTION: &str = "id, deployment_id, blueprint_id, workflow_id, status, status_display, error, \
    parameters:object, is_dry_run:boolean, is_system_workflow:boolean, created_at, started_at, ended_at, scheduled_for, \
    schedule_id, visibility, tenant_name, created_by, resumed_by";
/// After it has deleted a deployment, `cfy` looks for this workflow of it, and fails on an error.
const DELETION: &str = "delete_deployment_environment";

pub fn routes() -> Vec<Route> {
    vec![
        route(Method::GET, "/executions", Role::Viewer, "List executions", list)
            .query("deployment_id, _include_system_workflows:boolean")
            .lists(EXECUTION),
        route(Method::POST, "/executions", Role::Operator, "Start a workflow, or leave it to a schedule that runs once", start)
            .takes("deployment_id!, workflow_id!, parameters:object, allow_custom_parameters:boolean, force:boolean, dry_run:boolean, queue:boolean, scheduled_time, wait_after_fail:integer")
            .gives(EXECUTION)
            .status(StatusCode::CREATED),
        route(Method::GET, "/executions/{id}", Role::Viewer, "Show an execution", |call| {
            listing::object(call, shown(call, &call.manager.executions().get(call.segment("id"))?, call.reveal()?))
        })
        .gives(EXECUTION),
        route(Method::POST, "/executions/{id}", Role::Operator, "`cancel`, `force-cancel`, `kill`, `resume` or `force-resume` an execution", act)
            .takes("action!, force:boolean, allow_protected:boolean, rollback_on_failure:boolean")
            .gives(EXECUTION),
    ]
}

/// Runs it in the background, and answers with its execution.
pub fn launched(call: &Call, started: Started) -> Answer {
    let reveal = call.reveal()?;
    listing::object(call, execution(&call.launch(started)?, reveal))
}

/// With all of its error, so not for a viewer.
fn execution(execution: &Execution, reveal: Reveal) -> Json {
    let mut row = executions::in_full(execution, reveal);
    // `cfy` takes any execution with no error for a success.
    if row["error"] == "" && !execution.status.is_active() && execution.status != ExecutionStatus::Terminated
    {
        row["error"] = format!("the execution has ended as {}", execution.status.shown()).into();
    }
    let more = json!({
        "status": known_to_cfy(execution.status),
        "status_display": execution.status.shown(),
        "is_system_workflow": execution.is_system,
    });
    extended(row, more)
}

fn shown(call: &Call, own: &Execution, reveal: Reveal) -> Json {
    guarded(call, execution(own, reveal), &["error"])
}

/// `cfy` would wait for ever on a final status that it does not know.
fn known_to_cfy(status: ExecutionStatus) -> ExecutionStatus {
    if status == ExecutionStatus::AwaitingApproval { ExecutionStatus::Cancelled } else { status }
}

fn list(call: &Call) -> Answer {
    let (reveal, workflows) =
        (call.reveal()?, values(call, "workflow_id").map(str::to_owned).collect::<Vec<_>>());
    let deployments = match named_deployments(call) {
        Err(failure) if failure.status == StatusCode::NOT_FOUND && workflows == [DELETION] => {
            return listing::rows(call, []);
        }
        found => found?.iter().map(|deployment| deployment.key).collect(),
    };
    let statuses = statuses(call);
    if statuses.is_empty() && call.parameter("status").is_some() {
        return listing::rows(call, []);
    }
    let filter = ExecutionFilter {
        deployments,
        workflows,
        statuses,
        with_system: call.flag("_include_system_workflows")?,
    };
    let applied = ["deployment_id", "workflow_id", "status", "_include_system_workflows"];
    let window = listing::window(call, &applied, &["created_at", "started_at"])?;
    let page = call.manager.executions().page(&filter, window.unwrap_or(Window::ALL))?;
    let row = |own: &Execution| shown(call, own, reveal);
    match window {
        Some(_) => listing::paged(call, page.items.iter().map(row), page.total),
        None => listing::list(call, page.items, brief, |own| Ok(row(own))),
    }
}

/// The stored ones that the parameter `status` means.
fn statuses(call: &Call) -> Vec<ExecutionStatus> {
    let named = values(call, "status").filter_map(|name| serde_json::from_value(name.into()).ok());
    let mut statuses: Vec<ExecutionStatus> =
        named.filter(|status| known_to_cfy(*status) == *status).collect();
    if statuses.contains(&known_to_cfy(ExecutionStatus::AwaitingApproval)) {
        statuses.push(ExecutionStatus::AwaitingApproval);
    }
    statuses
}

fn brief(execution: &Execution) -> Json {
    json!({
        "id": execution.id,
        "deployment_id": execution.deployment_id,
        "workflow_id": execution.workflow_id,
        "status": known_to_cfy(execution.status),
        "status_display": execution.status.shown(),
        "created_at": time(execution.created_at),
        "created_by": execution.created_by,
    })
}

fn start(call: &Call) -> Answer {
    refuse_wait_after_fail(&call.json)?;
    let (reveal, queues) = (call.reveal()?, call.flag("queue")?);
    let deployment = call.manager.deployments().get(&call.text("deployment_id").unwrap_or_default())?;
    let start = Start {
        workflow_id: call.text("workflow_id").unwrap_or_default(),
        parameters: arguments(&call.json["parameters"]),
        allow_custom_parameters: call.flag("allow_custom_parameters")?,
        force: call.flag("force")?,
        is_dry_run: call.flag("dry_run")?,
        ..Start::default()
    };
    let (status, time) = match call.text("scheduled_time") {
        Some(time) => ("scheduled", time),
        None => match call.manager.executions().start(&deployment, &start) {
            Err(error) if queues && error.kind == ErrorKind::Busy => ("queued", "+0s".to_owned()),
            started => return launched(call, started?),
        },
    };
    if start.is_dry_run {
        return Err(unsupported(
            &format!("a `dry_run` that is {status}"),
            "start it when the deployment is free",
        ));
    }
    listing::object(
        call,
        to_come(&call.manager.schedules().schedule_once(&deployment.id, start, time)?, status, reveal),
    )
}

fn to_come(
    StoredSchedule { deployment_id, schedule, .. }: &StoredSchedule,
    status: &str,
    reveal: Reveal,
) -> Json {
    let row = json!({
        "id": null,
        "schedule_id": schedule.name,
        "deployment_id": deployment_id,
        "workflow_id": schedule.workflow_id,
        "status": status,
        "status_display": status,
        "error": "",
        "parameters": schedule.parameters.plain(reveal),
        "created_at": time(schedule.created_at),
        "scheduled_for": time(schedule.timetable.since.at),
    });
    owned(row, USUAL_VISIBILITY, &schedule.created_by)
}

fn act(call: &Call) -> Answer {
    let (id, reveal) = (call.segment("id"), call.reveal()?);
    let how = request::start(call)?;
    let in_a_hurry = match call.json["action"].as_str().unwrap_or_default() {
        // The operations that did not finish are always run again.
        "resume" | "force-resume" => return launched(call, call.manager.executions().resume(id, &how)?),
        "cancel" => false,
        "force-cancel" | "kill" => true,
        other => {
            let help = "use `cancel`, `force-cancel`, `kill`, `resume` or `force-resume`";
            return Err(unsupported(&format!("the `action` `{other}`"), help));
        }
    };
    if how.force || how.rollback_on_failure || !how.parameters.is_empty() {
        return Err(Failure::bad_request(
            "`force`, `allow_protected` and `rollback_on_failure` are for a resume",
        ));
    }
    listing::object(call, execution(&call.manager.executions().cancel(id, in_a_hurry)?, reveal))
}
