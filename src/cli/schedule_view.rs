//! How a schedule is shown.

use super::output::Output;
use crate::client::calls::schedules::ChangedSchedule;

pub const COLUMNS: &[&str] = &[
    "id",
    "deployment_id",
    "workflow_id",
    "repairs",
    "next_occurrence",
    "enabled",
    "latest_execution_status",
];

pub fn done(output: &Output, verb: &str, changed: ChangedSchedule) {
    let ChangedSchedule { summary, name, deployment_id, repairs, is_enabled, next } = changed;
    let next = match next {
        Some(next) => format!("Next run: {next}."),
        None if is_enabled => "It has no occurrence to come.".to_owned(),
        None => "It does not run until it is enabled.".to_owned(),
    };
    let repairs = if repairs { ", which repairs the drift that it finds" } else { "" };
    output.done(summary, &format!("{verb} the schedule {name} of {deployment_id}{repairs}. {next}"));
}
