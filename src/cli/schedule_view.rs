//! How a schedule is shown.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};

use super::output::{Output, extended, owned, time};
use crate::model::Result;
use crate::store::StoredSchedule;

pub const COLUMNS: &[&str] =
    &["id", "deployment_id", "workflow_id", "next_occurrence", "enabled", "latest_execution_status"];

pub fn row(StoredSchedule { deployment_id, schedule, .. }: &StoredSchedule) -> Json {
    let row = json!({
        "id": schedule.name,
        "deployment_id": deployment_id,
        "workflow_id": schedule.workflow_id,
        "created_at": time(schedule.created_at),
        "next_occurrence": schedule.next.map(time),
        "since": time(schedule.timetable.since.at),
        "until": schedule.timetable.until.map(|until| time(until.at)),
        "stop_on_fail": schedule.stop_on_fail,
        "enabled": schedule.enabled,
        "latest_execution_status": schedule.last_run.as_ref().map(|run| run.status.shown()),
    });
    owned(row, "tenant", &schedule.created_by)
}

pub fn in_full(stored: &StoredSchedule, preview: usize, output: &Output) -> Result<Json> {
    let (schedule, timetable) = (&stored.schedule, &stored.schedule.timetable);
    let (calendar, run) = (timetable.calendar()?, schedule.last_run.as_ref());
    let upcoming = schedule.upcoming(&calendar, preview);
    let occurrences: Json = match output.json {
        // In UTC, and in the form that `cfy` has for this one key.
        true => upcoming.iter().map(|at| at.strftime("%F %T").to_string()).collect(),
        false => (1..).zip(upcoming).map(|(n, at)| (n.to_string(), local(at, calendar.zone()))).collect(),
    };
    let more = json!({
        "rule": {
            "recurrence": timetable.recurrence,
            "weekdays": timetable.weekdays,
            "rrule": timetable.rrule,
            "cron": timetable.cron,
            "count": calendar.count,
        },
        "timezone": timetable.zone,
        "slip": schedule.slip,
        "parameters": schedule.parameters.to_json(output.reveal),
        "execution_arguments": {
            "allow_custom_parameters": schedule.allow_custom_parameters,
            "force": schedule.force,
            "dry_run": false,
        },
        "runs": schedule.runs,
        "latest_execution": run.map(|run| &run.execution_id),
        "latest_execution_at": run.map(|run| time(run.at)),
        "latest_execution_error": run.map(|run| &run.error),
        "latest_skip": schedule.last_skip.as_ref().map(|skip| {
            json!({"occurrence": time(skip.occurrence), "reason": skip.reason})
        }),
        "all_next_occurrences": occurrences,
    });
    Ok(extended(row(stored), more))
}

pub fn done(output: &Output, verb: &str, stored: &StoredSchedule) -> Result<()> {
    let StoredSchedule { deployment_id, schedule, .. } = stored;
    let next = match schedule.next {
        Some(next) => format!("Next run: {}.", local(next, schedule.timetable.calendar()?.zone())),
        None if schedule.enabled => "It has no occurrence to come.".to_owned(),
        None => "It does not run until it is enabled.".to_owned(),
    };
    output.done(&row(stored), &format!("{verb} the schedule {} of {deployment_id}. {next}", schedule.name));
    Ok(())
}

fn local(at: Timestamp, zone: &TimeZone) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%a %F %T %Z").to_string()
}
