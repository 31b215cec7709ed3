//! How a schedule is shown.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::output::Output;
use crate::api::schedules::{Schedule, ScheduleSummary};
use crate::api::to_json;
use crate::manager::StoredSchedule;
use crate::model::Result;

pub const COLUMNS: &[&str] = &[
    "id",
    "deployment_id",
    "workflow_id",
    "repairs",
    "next_occurrence",
    "enabled",
    "latest_execution_status",
];

pub fn in_full(stored: &StoredSchedule, preview: usize, output: &Output) -> Result<Json> {
    let mut shown = to_json(&Schedule::new(stored, preview, output.reveal)?);
    if !output.json {
        let calendar = stored.schedule.timetable.calendar()?;
        let upcoming = (1..).zip(stored.schedule.upcoming(&calendar, preview));
        shown["all_next_occurrences"] =
            upcoming.map(|(n, at)| (n.to_string(), local(at, calendar.zone()))).collect();
    }
    Ok(shown)
}

pub fn done(output: &Output, verb: &str, stored: &StoredSchedule) -> Result<()> {
    let StoredSchedule { deployment_id, schedule, .. } = stored;
    let next = match schedule.next {
        Some(next) => format!("Next run: {}.", local(next, schedule.timetable.calendar()?.zone())),
        None if schedule.enabled => "It has no occurrence to come.".to_owned(),
        None => "It does not run until it is enabled.".to_owned(),
    };
    let repairs = if schedule.repairs() { ", which repairs the drift that it finds" } else { "" };
    let message = format!("{verb} the schedule {} of {deployment_id}{repairs}. {next}", schedule.name);
    output.done(ScheduleSummary::from(stored), &message);
    Ok(())
}

fn local(at: Timestamp, zone: &TimeZone) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%a %F %T %Z").to_string()
}
