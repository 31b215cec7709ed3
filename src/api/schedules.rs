//! Schedules: creating, changing and reading them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Object, Owner, Time, USUAL_VISIBILITY, readable};
use crate::calendar::Timetable;
use crate::model::{Result, Reveal};
use crate::store::StoredSchedule;

/// The parameter that names a schedule's deployment.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["deployment_id"]))]
pub struct OfDeployment {
    pub deployment_id: String,
}

/// A request to change a schedule. What is left out stays as it was.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UpdateSchedule {
    pub since: Option<String>,
    pub until: Option<String>,
    pub recurrence: Option<String>,
    pub rrule: Option<String>,
    pub cron: Option<String>,
    pub count: Option<u32>,
    pub slip: Option<u32>,
    pub weekdays: Vec<String>,
    pub stop_on_fail: Option<bool>,
    pub enabled: Option<bool>,
}

/// A request for a schedule. Its times and its rule are in UTC.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["workflow_id", "since"]))]
pub struct CreateSchedule {
    pub workflow_id: String,
    pub parameters: Object,
    pub execution_arguments: ExecutionArguments,
    #[serde(flatten)]
    pub when: UpdateSchedule,
}

/// How a schedule's workflow is started.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ExecutionArguments {
    pub allow_custom_parameters: bool,
    pub force: bool,
    pub dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_after_fail: Option<u32>,
}

/// A schedule as it is listed.
#[derive(Serialize, JsonSchema)]
pub struct ScheduleSummary {
    pub id: String,
    pub deployment_id: String,
    pub workflow_id: String,
    /// Whether it is a drift check that repairs what it finds.
    pub repairs: bool,
    pub created_at: Time,
    pub next_occurrence: Option<Time>,
    pub since: Time,
    pub until: Option<Time>,
    pub stop_on_fail: bool,
    pub enabled: bool,
    pub latest_execution_status: Option<&'static str>,
    #[serde(flatten)]
    pub owner: Owner,
}

/// A schedule, with its rule and its latest run.
#[derive(Serialize, JsonSchema)]
pub struct Schedule {
    #[serde(flatten)]
    pub summary: ScheduleSummary,
    pub rule: Rule,
    pub timezone: Option<String>,
    pub slip: u32,
    pub parameters: Json,
    pub execution_arguments: ExecutionArguments,
    pub runs: u32,
    pub latest_execution: Option<String>,
    pub latest_execution_at: Option<Time>,
    pub latest_execution_error: Option<String>,
    pub latest_skip: Option<Skip>,
    /// In UTC, and in the form that `cfy` has for this one key.
    pub all_next_occurrences: Vec<String>,
}

/// When a schedule runs.
#[derive(Serialize, JsonSchema)]
pub struct Rule {
    pub recurrence: Option<String>,
    pub weekdays: Vec<String>,
    pub rrule: Option<String>,
    pub cron: Option<String>,
    pub count: Option<u32>,
}

/// An occurrence that did not run.
#[derive(Serialize, JsonSchema)]
pub struct Skip {
    pub occurrence: Time,
    pub reason: String,
}

impl From<&StoredSchedule> for ScheduleSummary {
    fn from(StoredSchedule { deployment_id, schedule, .. }: &StoredSchedule) -> Self {
        Self {
            id: schedule.name.clone(),
            deployment_id: deployment_id.clone(),
            workflow_id: schedule.workflow_id.clone(),
            repairs: schedule.repairs(),
            created_at: Time(schedule.created_at),
            next_occurrence: schedule.next.map(Time),
            since: Time(schedule.timetable.since.at),
            until: schedule.timetable.until.map(|until| Time(until.at)),
            stop_on_fail: schedule.stop_on_fail,
            enabled: schedule.enabled,
            latest_execution_status: schedule.last_run.as_ref().map(|run| run.status.shown()),
            owner: Owner::new(USUAL_VISIBILITY, &schedule.created_by),
        }
    }
}

impl Schedule {
    /// It lists at most `preview` of the occurrences to come.
    pub fn new(stored: &StoredSchedule, preview: usize, reveal: Reveal) -> Result<Self> {
        let (schedule, timetable) = (&stored.schedule, stored.schedule.timetable.clone());
        let (calendar, run) = (stored.schedule.timetable.calendar()?, schedule.last_run.as_ref());
        let (allow_custom_parameters, force) = (schedule.allow_custom_parameters, schedule.force);
        let Timetable { recurrence, weekdays, rrule, cron, zone, .. } = timetable;
        let upcoming = schedule.upcoming(&calendar, preview);
        Ok(Self {
            summary: stored.into(),
            rule: Rule { recurrence, weekdays, rrule, cron, count: calendar.count },
            timezone: zone,
            slip: schedule.slip,
            parameters: schedule.parameters.to_json(reveal),
            execution_arguments: ExecutionArguments { allow_custom_parameters, force, ..Default::default() },
            runs: schedule.runs,
            latest_execution: run.and_then(|run| run.execution_id.clone()),
            latest_execution_at: run.map(|run| Time(run.at)),
            latest_execution_error: run
                .and_then(|run| run.error.as_deref())
                .map(|text| readable(text, reveal)),
            latest_skip: schedule
                .last_skip
                .clone()
                .map(|skip| Skip { occurrence: Time(skip.occurrence), reason: skip.reason }),
            all_next_occurrences: upcoming.iter().map(|at| at.strftime("%F %T").to_string()).collect(),
        })
    }
}
