//! Schedules: creating, changing and reading them, and turning their occurrences into executions.

mod defaults;
pub(super) mod occurrences;
mod presence;
mod progress;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Schedules;
use super::executions::starting::Start;
use crate::calendar::{Timetable, Timing};
use crate::executor::Deployment;
use crate::model::{Error, ErrorKind, InstanceState, Map, Result, check_id};
use crate::store::{Schedule, StoredSchedule};
use crate::workflow::{self, Subject};

/// This is a request to create a schedule.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSchedule {
    pub name: String,
    pub start: Start,
    pub timing: Timing,
    pub slip: u32,
    pub stop_on_fail: bool,
    pub replaces: bool,
}

/// This is an edit to a schedule. Whatever is left out stays as it was.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScheduleChange {
    pub timing: Timing,
    pub slip: Option<u32>,
    pub stop_on_fail: Option<bool>,
}

impl Schedules<'_> {
    pub fn create(&self, deployment_id: &str, new: &NewSchedule) -> Result<StoredSchedule> {
        let stored = self.deployments().get(deployment_id)?;
        check_id("schedule", &new.name)?;
        let deployment = self.deployments().load(&stored)?;
        let schedule = self.draft_schedule(&deployment, new)?;
        if schedule.next.is_none() {
            return Err(schedule.never_runs());
        }
        let replaced = self.get(deployment_id, &new.name).ok().filter(|_| new.replaces);
        if let Some(other) = replaced.filter(|old| old.schedule.workflow_id != schedule.workflow_id) {
            return Err(Error::new(format!(
                "the schedule `{}` runs `{}`, so it is not replaced",
                new.name, other.schedule.workflow_id
            ))
            .help("choose another name with -n"));
        }
        self.scopes().bind_to_user_if_it_fits(&deployment)?;
        if !self.audited("schedule.create", format!("{deployment_id}/{}", new.name)).add_schedule(
            stored.key,
            &schedule,
            new.replaces,
        )? {
            self.deployments().get(deployment_id)?;
            return Err(Error::new(format!("`{deployment_id}` already has a schedule `{}`", new.name))
                .kind(ErrorKind::Conflict)
                .help("choose another name with -n, or change it: kedge deployments schedule update"));
        }
        self.warn_unless_served();
        self.get(deployment_id, &new.name)
    }

    /// One run at `time`, or as soon after it as the deployment is free.
    pub fn schedule_once(
        &self,
        deployment_id: &str,
        start: Start,
        time: String,
        zone: Option<String>,
    ) -> Result<StoredSchedule> {
        let new = NewSchedule {
            name: format!("{}_{}", start.workflow_id, uuid::Uuid::new_v4().simple()),
            start,
            timing: Timing { since: Some(time), zone, ..Timing::default() },
            slip: 0,
            stop_on_fail: false,
            replaces: false,
        };
        self.create(deployment_id, &new)
    }

    /// The checks of a run that do not depend on when it starts. Returns the parameters that were given.
    pub(super) fn check_as_if_installed(&self, deployment: &Deployment, start: &Start) -> Result<Map> {
        let workflow = self.executions().workflow(deployment, &start.workflow_id)?;
        let bound = self.executions().bind(deployment, start)?;
        let mut instances = deployment.instances.clone();
        instances.iter_mut().for_each(|instance| instance.state = InstanceState::Started);
        workflow::build(
            &workflow,
            Subject { topology: &deployment.topology, instances: &instances },
            &bound,
        )?;
        // The bound values are the ones that know whether they are secret.
        Ok(bound
            .into_iter()
            .filter(|(name, _)| start.parameters.iter().any(|given| given.0 == *name))
            .collect())
    }

    pub(super) fn draft_schedule(&self, deployment: &Deployment, new: &NewSchedule) -> Result<Schedule> {
        let Start { workflow_id, allow_custom_parameters, force, .. } = &new.start;
        let now = Timestamp::now();
        let mut schedule = Schedule {
            name: new.name.clone(),
            workflow_id: workflow_id.clone(),
            parameters: self.check_as_if_installed(deployment, &new.start)?,
            allow_custom_parameters: *allow_custom_parameters,
            force: *force,
            timetable: Timetable::new(&new.timing, now)?,
            slip: new.slip,
            stop_on_fail: new.stop_on_fail,
            enabled: true,
            created_by: self.user.clone(),
            created_at: now,
            next: None,
            paced_at: None,
            runs: 0,
            last_run: None,
            last_skip: None,
        };
        schedule.plan_from_start(now)?;
        Ok(schedule)
    }

    pub fn list(&self, deployment_id: Option<&str>) -> Result<Vec<StoredSchedule>> {
        let deployment = deployment_id.map(|id| self.deployments().get(id)).transpose()?;
        let mut schedules = self.store.schedules(deployment.map(|deployment| deployment.key))?;
        for stored in &mut schedules {
            // There may be no server to have noted it.
            self.note_end_of_run(&mut stored.schedule)?;
        }
        Ok(schedules)
    }

    pub fn get(&self, deployment_id: &str, name: &str) -> Result<StoredSchedule> {
        let schedules = self.list(Some(deployment_id))?;
        schedules.iter().find(|stored| stored.schedule.name == name).cloned().ok_or_else(|| {
            let known: Vec<_> = schedules.iter().map(|stored| &stored.schedule.name).collect();
            Error::not_found("schedule", name, &known)
        })
    }

    pub fn update(&self, deployment_id: &str, name: &str, change: &ScheduleChange) -> Result<StoredSchedule> {
        self.edit_schedule(deployment_id, name, "schedule.update", |schedule, now| {
            schedule.slip = change.slip.unwrap_or(schedule.slip);
            schedule.stop_on_fail = change.stop_on_fail.unwrap_or(schedule.stop_on_fail);
            if change.timing == Timing::default() {
                return Ok(());
            }
            schedule.timetable = schedule.timetable.clone().changed(&change.timing, now)?;
            match change.timing.since {
                Some(_) => schedule.plan_from_start(now),
                // A run that is owed stays owed.
                None => schedule.plan_from(schedule.next.map_or(now, |next| next.min(now))),
            }
        })
    }

    /// What fell due while it was disabled is not made up for.
    pub fn enable(&self, deployment_id: &str, name: &str, enabled: bool) -> Result<StoredSchedule> {
        let action = if enabled { "schedule.enable" } else { "schedule.disable" };
        self.edit_schedule(deployment_id, name, action, |schedule, now| {
            if std::mem::replace(&mut schedule.enabled, enabled) == enabled {
                let state = if enabled { "enabled" } else { "disabled" };
                return Err(Error::new(format!(
                    "the schedule `{name}` of `{deployment_id}` is already {state}"
                )));
            }
            schedule.plan_from(now)
        })
    }

    /// A run of it that is under way goes on.
    pub fn delete(&self, deployment_id: &str, name: &str) -> Result<()> {
        self.audited("schedule.delete", format!("{deployment_id}/{name}"))
            .delete_schedule(self.get(deployment_id, name)?.key)
    }

    fn edit_schedule(
        &self,
        deployment_id: &str,
        name: &str,
        action: &str,
        edit: impl Fn(&mut Schedule, Timestamp) -> Result<()>,
    ) -> Result<StoredSchedule> {
        // A server may move it on between the read and the write.
        loop {
            let mut stored = self.get(deployment_id, name)?;
            edit(&mut stored.schedule, Timestamp::now())?;
            if self.audited(action, format!("{deployment_id}/{name}")).save_schedule(&stored, None)? {
                if stored.schedule.next.is_some() {
                    self.warn_unless_served();
                }
                return Ok(stored);
            }
        }
    }
}
