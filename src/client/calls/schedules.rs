//! Schedules. A call names one by its deployment and its own name.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Table, rows};
use crate::api::schedules::{Schedule, ScheduleSummary};
use crate::api::{Row, ToRow, to_json};
use crate::client::Call;
use crate::manager::{NewSchedule, ScheduleChange, Start, StoredSchedule};
use crate::model::Result;
use crate::model::Role::{Operator, Viewer};
use crate::text::cell;

pub const ALL: Table = &[&CREATE, &ONCE, &LIST, &GET, &UPDATE, &ENABLE, &DELETE, &SUMMARY];

pub type Named = (String, String);

/// A schedule that has just been changed.
#[derive(Serialize, Deserialize)]
pub struct ChangedSchedule {
    pub summary: Row,
    pub name: String,
    pub deployment_id: String,
    pub repairs: bool,
    pub is_enabled: bool,
    /// Its next run, in its own zone.
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Once {
    pub deployment_id: String,
    pub start: Start,
    pub time: String,
    pub zone: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindSchedules {
    pub deployment_id: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// Takes the deployment.
pub const CREATE: Call<(String, NewSchedule), ChangedSchedule> =
    Call::changes("schedules.create", Operator, |caller, (id, new)| {
        changed(caller.schedules().create(&id, &new)?)
    });

pub const ONCE: Call<Once, ChangedSchedule> = Call::changes("schedules.once", Operator, |caller, once| {
    changed(caller.schedules().schedule_once(&once.deployment_id, once.start, once.time, once.zone)?)
});

pub const LIST: Call<FindSchedules, Vec<Row>> = Call::reads("schedules.list", Viewer, |caller, find| {
    let (FindSchedules { deployment_id, since, until }, mut rows) = (find, Vec::new());
    for stored in caller.schedules().list(deployment_id.as_deref())? {
        if since.or(until).is_none() || stored.schedule.occurs_between(since, until)? {
            rows.push(ScheduleSummary::from(&stored).to_row());
        }
    }
    Ok(rows)
});

/// Takes the number of occurrences to show, and gives those also in the schedule's own zone.
pub const GET: Call<(Named, u16), (Json, Vec<String>)> =
    Call::reads("schedules.get", Viewer, |caller, ((id, name), preview)| {
        let stored = caller.schedules().get(&id, &name)?;
        let calendar = stored.schedule.timetable.calendar()?;
        let upcoming = stored.schedule.upcoming(&calendar, preview.into()).into_iter();
        let upcoming = upcoming.map(|at| local(at, calendar.zone())).collect();
        Ok((to_json(&Schedule::new(&stored, preview.into(), caller.reveal)?), upcoming))
    });

pub const UPDATE: Call<(Named, ScheduleChange), ChangedSchedule> =
    Call::changes("schedules.update", Operator, |caller, ((id, name), change)| {
        changed(caller.schedules().update(&id, &name, &change)?)
    });

pub const ENABLE: Call<(Named, bool), ChangedSchedule> =
    Call::changes("schedules.enable", Operator, |caller, ((id, name), enabled)| {
        changed(caller.schedules().enable(&id, &name, enabled)?)
    });

pub const DELETE: Call<Named, ()> =
    Call::changes("schedules.delete", Operator, |caller, (id, name)| caller.schedules().delete(&id, &name));

/// Counts the schedules that share each value of a field.
pub const SUMMARY: Call<String, Vec<Row>> = Call::reads("schedules.summary", Viewer, |caller, field| {
    let mut counts = BTreeMap::<_, usize>::new();
    for stored in caller.schedules().list(None)? {
        let kind = if stored.schedule.timetable.repeats() { "recurring" } else { "single" };
        *counts.entry((cell(&to_json(&ScheduleSummary::from(&stored))[&field]), kind)).or_default() += 1;
    }
    let row =
        |((value, kind), count)| json!({&field: value, "recurrence": kind, "execution_schedules": count});
    Ok(rows(counts.into_iter().map(row)))
});

fn changed(stored: StoredSchedule) -> Result<ChangedSchedule> {
    let schedule = &stored.schedule;
    let next = schedule.next.map(|next| schedule.timetable.calendar().map(|own| local(next, own.zone())));
    Ok(ChangedSchedule {
        summary: ScheduleSummary::from(&stored).to_row(),
        name: schedule.name.clone(),
        deployment_id: stored.deployment_id.clone(),
        repairs: schedule.repairs(),
        is_enabled: schedule.enabled,
        next: next.transpose()?,
    })
}

fn local(at: Timestamp, zone: &TimeZone) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%a %F %T %Z").to_string()
}
