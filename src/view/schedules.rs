//! Schedules.

use serde_json::{Value as Json, json};

use super::{USUAL_VISIBILITY, extended, owned, time};
use crate::model::{Result, Reveal, Value};
use crate::store::{Schedule, StoredSchedule};

/// Whether it is a drift check that repairs what it finds.
pub fn repairs(schedule: &Schedule) -> bool {
    schedule.parameters.get("remediate").and_then(Value::as_bool) == Some(true)
}

pub fn row(StoredSchedule { deployment_id, schedule, .. }: &StoredSchedule) -> Json {
    let row = json!({
        "id": schedule.name,
        "deployment_id": deployment_id,
        "workflow_id": schedule.workflow_id,
        "repairs": repairs(schedule),
        "created_at": time(schedule.created_at),
        "next_occurrence": schedule.next.map(time),
        "since": time(schedule.timetable.since.at),
        "until": schedule.timetable.until.map(|until| time(until.at)),
        "stop_on_fail": schedule.stop_on_fail,
        "enabled": schedule.enabled,
        "latest_execution_status": schedule.last_run.as_ref().map(|run| run.status.shown()),
    });
    owned(row, USUAL_VISIBILITY, &schedule.created_by)
}

/// With at most `preview` of the occurrences to come.
pub fn in_full(stored: &StoredSchedule, preview: usize, reveal: Reveal) -> Result<Json> {
    let (schedule, timetable) = (&stored.schedule, &stored.schedule.timetable);
    let (calendar, run) = (timetable.calendar()?, schedule.last_run.as_ref());
    // In UTC, and in the form that `cfy` has for this one key.
    let occurrences: Json =
        schedule.upcoming(&calendar, preview).iter().map(|at| at.strftime("%F %T").to_string()).collect();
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
        "parameters": schedule.parameters.to_json(reveal),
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
