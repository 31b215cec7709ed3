//! Schedules. The path names one, and the parameter `deployment_id` its deployment.

use axum::http::Method;

use super::common::{refuse_flag, refuse_wait_after_fail, unsupported};
use crate::api::lists::OfDeployments;
use crate::api::schedules::{
    CreateSchedule, ExecutionArguments, OfDeployment, Schedule, ScheduleSummary, UpdateSchedule,
};
use crate::calendar::Timing;
use crate::manager::{NewSchedule, ScheduleChange, Start, StoredSchedule};
use crate::model::Role;
use crate::server::api::listing::List;
use crate::server::api::request::arguments;
use crate::server::api::{get, listing, route};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;
use crate::text::read_time;

/// How many of the occurrences to come are shown.
const FOR_ONE: usize = 1000;
const IN_A_LIST: usize = 100;

pub fn routes() -> Vec<Route> {
    let of_one = |method, least, summary| route(method, "/execution-schedules/{id}", least, summary);
    let each = [
        of_one(Method::GET, Role::Viewer, "Show a schedule").gives(show),
        of_one(Method::PUT, Role::Operator, "Create a schedule")
            .gives(create)
            .takes::<CreateSchedule>()
            .creates(),
        of_one(Method::PATCH, Role::Operator, "Change, enable or disable a schedule")
            .gives(update)
            .takes::<UpdateSchedule>()
            .creates(),
        of_one(Method::DELETE, Role::Operator, "Delete a schedule").gives_nothing(|call| {
            Ok(call.manager.schedules().delete(&deployment_id(call)?, call.segment("id"))?)
        }),
    ];
    let all = get("/execution-schedules", "List schedules").lists(list).query::<OfDeployments>();
    [all].into_iter().chain(each.map(Route::query::<OfDeployment>)).collect()
}

fn list(call: &Call) -> Answer<List<Schedule>> {
    let all = listing::of_named_deployments(call, |id| call.manager.schedules().list(id))?;
    listing::list(
        call,
        all,
        |stored| ScheduleSummary::from(stored),
        |stored| in_full(call, stored, IN_A_LIST),
    )
}

fn show(call: &Call) -> Answer<Schedule> {
    in_full(call, &call.manager.schedules().get(&deployment_id(call)?, call.segment("id"))?, FOR_ONE)
}

fn create(call: &Call) -> Answer<Schedule> {
    let CreateSchedule { workflow_id, parameters, execution_arguments, when } = call.body()?;
    let ExecutionArguments { allow_custom_parameters, force, dry_run, wait_after_fail } = execution_arguments;
    refuse_flag(dry_run, "dry_run", "leave it out, and try the workflow with a dry run now")?;
    refuse_wait_after_fail(wait_after_fail)?;
    if when.enabled == Some(false) {
        return Err(unsupported("a new schedule that is not `enabled`", "create it, and then disable it"));
    }
    let (parameters, ScheduleChange { timing, slip, stop_on_fail }) = (arguments(parameters), change(when));
    let new = NewSchedule {
        name: call.segment("id").to_owned(),
        start: Start { workflow_id, parameters, allow_custom_parameters, force, ..Start::default() },
        timing: Timing { zone: Some("UTC".to_owned()), ..timing },
        slip: slip.unwrap_or(0),
        stop_on_fail: stop_on_fail.unwrap_or(false),
        replaces: false,
    };
    in_full(call, &call.manager.schedules().create(&deployment_id(call)?, &new)?, FOR_ONE)
}

fn update(call: &Call) -> Answer<Schedule> {
    let (schedules, deployment_id, name) =
        (call.manager.schedules(), deployment_id(call)?, call.segment("id"));
    let request: UpdateSchedule = call.body()?;
    let (enabled, change) = (request.enabled, change(request));
    let mut stored =
        match change.timing != Timing::default() || change.slip.is_some() || change.stop_on_fail.is_some() {
            true => schedules.update(&deployment_id, name, &change)?,
            false => schedules.get(&deployment_id, name)?,
        };
    if let Some(enabled) = enabled.filter(|enabled| *enabled != stored.schedule.enabled) {
        stored = schedules.enable(&deployment_id, name, enabled)?;
    }
    in_full(call, &stored, FOR_ONE)
}

fn deployment_id(call: &Call) -> Answer<String> {
    Ok(call.query::<OfDeployment>()?.deployment_id)
}

/// A time may also be one that the command line takes, such as `+1h`.
fn change(request: UpdateSchedule) -> ScheduleChange {
    let UpdateSchedule { recurrence, weekdays, rrule, cron, count, slip, stop_on_fail, .. } = request;
    let in_utc = |text: String| read_time(&text).map_or(text, |at| at.to_string());
    let (since, until) = (request.since.map(in_utc), request.until.map(in_utc));
    let timing = Timing { since, until, zone: None, recurrence, weekdays, rrule, cron, count };
    ScheduleChange { timing, slip, stop_on_fail }
}

fn in_full(call: &Call, stored: &StoredSchedule, occurrences: usize) -> Answer<Schedule> {
    Ok(Schedule::new(stored, occurrences, call.reveal()?)?)
}
