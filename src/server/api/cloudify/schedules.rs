//! Schedules. The path names one, and the parameter `deployment_id` its deployment.

use axum::http::{Method, StatusCode};
use serde_json::Value as Json;

use super::common::{self, guarded, refuse_flag_in, unsupported};
use crate::calendar::Timing;
use crate::manager::{NewSchedule, ScheduleChange, Start};
use crate::model::Role;
use crate::server::api::request::{arguments, check_object, texts};
use crate::server::api::{listing, route};
use crate::server::call::{Call, flag_in};
use crate::server::reply::{self, Answer};
use crate::server::route::{Fields, Route};
use crate::store::StoredSchedule;
use crate::view::{read_time, schedules};

const SCHEDULE: &str = "id, deployment_id, workflow_id, repairs:boolean, enabled:boolean, next_occurrence, all_next_occurrences:array, \
    since, until, rule:object, timezone, slip:integer, stop_on_fail:boolean, parameters:object, execution_arguments:object, \
    runs:integer, latest_execution, latest_execution_at, latest_execution_status, latest_execution_error, latest_skip:object, \
    created_at, visibility, tenant_name, created_by";
const EXECUTION_ARGUMENTS: Fields =
    Fields("allow_custom_parameters:boolean, force:boolean, dry_run:boolean, wait_after_fail:integer");
/// How many of the occurrences to come are shown.
const FOR_ONE: usize = 1000;
const IN_A_LIST: usize = 100;

pub fn routes() -> Vec<Route> {
    let of_one = |method, least, summary, handler| {
        route(method, "/execution-schedules/{id}", least, summary, handler).query("deployment_id!")
    };
    vec![
        route(Method::GET, "/execution-schedules", Role::Viewer, "List schedules", list)
            .query("deployment_id")
            .lists(SCHEDULE),
        of_one(Method::GET, Role::Viewer, "Show a schedule", get).gives(SCHEDULE),
        of_one(Method::PUT, Role::Operator, "Create a schedule; its times and its rule are in UTC", create)
            .takes("workflow_id!, parameters:object, execution_arguments:object, since!, until, recurrence, count:integer, weekdays:array, rrule, cron, slip:integer, stop_on_fail:boolean, enabled:boolean")
            .gives(SCHEDULE)
            .status(StatusCode::CREATED),
        of_one(Method::PATCH, Role::Operator, "Change, enable or disable a schedule", update)
            .takes("since, until, recurrence, count:integer, weekdays:array, rrule, cron, slip:integer, stop_on_fail:boolean, enabled:boolean")
            .gives(SCHEDULE)
            .status(StatusCode::CREATED),
        of_one(Method::DELETE, Role::Operator, "Delete a schedule", delete).status(StatusCode::NO_CONTENT),
    ]
}

fn list(call: &Call) -> Answer {
    let all = listing::of_named_deployments(call, |id| call.manager.schedules().list(id))?;
    listing::list(call, all, schedules::row, |stored| in_full(call, stored, IN_A_LIST))
}

fn get(call: &Call) -> Answer {
    let (deployment_id, name) = which(call);
    listing::object(call, in_full(call, &call.manager.schedules().get(deployment_id, name)?, FOR_ONE)?)
}

fn create(call: &Call) -> Answer {
    call.reveal()?;
    let ((deployment_id, name), how) = (which(call), &call.json["execution_arguments"]);
    how.as_object().map_or(Ok(()), |how| check_object(how, EXECUTION_ARGUMENTS))?;
    refuse_flag_in(how, "dry_run", "leave it out, and try the workflow with a dry run now")?;
    common::refuse_wait_after_fail(how)?;
    if call.given_flag("enabled")? == Some(false) {
        return Err(unsupported("a new schedule that is not `enabled`", "create it, and then disable it"));
    }
    let new = NewSchedule {
        name: name.to_owned(),
        start: Start {
            workflow_id: call.text("workflow_id").unwrap_or_default(),
            parameters: arguments(&call.json["parameters"]),
            allow_custom_parameters: flag_in(how, "allow_custom_parameters")?,
            force: flag_in(how, "force")?,
            ..Start::default()
        },
        timing: Timing { zone: Some("UTC".to_owned()), ..timing(call)? },
        slip: call.number("slip")?.unwrap_or(0),
        stop_on_fail: call.flag("stop_on_fail")?,
        replaces: false,
    };
    listing::object(call, in_full(call, &call.manager.schedules().create(deployment_id, &new)?, FOR_ONE)?)
}

fn update(call: &Call) -> Answer {
    call.reveal()?;
    let ((deployment_id, name), enabled) = (which(call), call.given_flag("enabled")?);
    let change = ScheduleChange {
        timing: timing(call)?,
        slip: call.number("slip")?,
        stop_on_fail: call.given_flag("stop_on_fail")?,
    };
    let mut stored =
        match change.timing != Timing::default() || change.slip.is_some() || change.stop_on_fail.is_some() {
            true => call.manager.schedules().update(deployment_id, name, &change)?,
            false => call.manager.schedules().get(deployment_id, name)?,
        };
    if let Some(enabled) = enabled.filter(|enabled| *enabled != stored.schedule.enabled) {
        stored = call.manager.schedules().enable(deployment_id, name, enabled)?;
    }
    listing::object(call, in_full(call, &stored, FOR_ONE)?)
}

fn delete(call: &Call) -> Answer {
    let (deployment_id, name) = which(call);
    call.manager.schedules().delete(deployment_id, name)?;
    reply::nothing()
}

fn which(call: &Call) -> (&str, &str) {
    (call.parameter("deployment_id").unwrap_or_default(), call.segment("id"))
}

/// A time may also be one that the CLI takes, such as `+1h`.
fn timing(call: &Call) -> Answer<Timing> {
    let time = |name| call.text(name).map(|text| read_time(&text).map_or(text, |at| at.to_string()));
    Ok(Timing {
        since: time("since"),
        until: time("until"),
        zone: None,
        recurrence: call.text("recurrence"),
        weekdays: texts(call, "weekdays")?,
        rrule: call.text("rrule"),
        cron: call.text("cron"),
        count: call.number("count")?,
    })
}

fn in_full(call: &Call, stored: &StoredSchedule, occurrences: usize) -> Answer<Json> {
    Ok(guarded(call, schedules::in_full(stored, occurrences, call.reveal()?)?, &["latest_execution_error"]))
}
