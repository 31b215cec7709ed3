//! Turns an occurrence that is due into an execution: once, and never beside another run of its deployment.
//!
//! Nothing here waits for a deployment. One that is busy leaves its occurrences due.

use jiff::{SignedDuration, Timestamp};

use crate::executor::Stop;
use crate::manager::Schedules;
use crate::manager::arguments::already_typed;
use crate::manager::executions::lock::Tried;
use crate::manager::executions::starting::Start;
use crate::manager::runner::Started;
use crate::model::{DeploymentKey, Error, ExecutionStatus, Result};
use crate::store::{LastRun, Schedule, ScheduleKey, StoredSchedule};
use crate::workflow;

/// A deployment is left alone for this long after a run. A user who waits for it asks more often.
const REST: SignedDuration = SignedDuration::from_millis(400);

/// This names a schedule that has an occurrence due.
pub struct Due {
    schedule: ScheduleKey,
    pub deployment: DeploymentKey,
}

/// This holds a deployment for a due schedule. It holds the gate too, so a user waits instead of being refused.
pub struct Reserved {
    schedule: ScheduleKey,
    tried: Tried,
}

/// This is what came of trying to start an occurrence that was due.
pub enum Claim {
    Started(Box<Started>),
    /// The occurrence is used up, but the workflow did not pass its checks.
    Failed(Error),
    Skipped(String),
    /// An engine that has outlived its kedge is still running.
    Busy,
    /// It is due no longer.
    Gone,
}

impl Schedules<'_> {
    /// A run mostly waits for its engines, so there can be more of them than of operations in one.
    pub fn most_scheduled_runs(&self) -> usize {
        self.home.parallelism.saturating_mul(2)
    }

    /// Returns first the occurrence that has been due longest.
    pub fn due_occurrences(&self) -> Result<Vec<Due>> {
        let due = self.store.due_schedules(Timestamp::now())?;
        Ok(due.into_iter().map(|(schedule, deployment)| Due { schedule, deployment }).collect())
    }

    /// Returns None if the deployment is busy, or its last run has only just ended.
    pub fn reserve(&self, due: &Due) -> Result<Option<Reserved>> {
        let Some(tried) =
            self.locks().try_lock_unless_gated(due.deployment)?.filter(|tried| tried.lock.is_some())
        else {
            return Ok(None);
        };
        let end = self.store.last_end(due.deployment)?;
        let rests = end.is_some_and(|end| Timestamp::now().duration_since(end).abs() < REST);
        Ok((!rests).then_some(Reserved { schedule: due.schedule, tried }))
    }

    /// Returns None if the schedule has been deleted or changed meanwhile. After an error it is still due.
    pub fn claim(&self, mut reserved: Reserved) -> Result<Option<(StoredSchedule, Claim)>> {
        let Some(mut stored) = self.store.schedule(reserved.schedule)? else { return Ok(None) };
        let place = format!("the schedule `{}` of `{}`", stored.schedule.name, stored.deployment_id);
        let claim =
            self.take_occurrence(&mut stored, &mut reserved.tried).map_err(|error| error.within(place))?;
        let begun = match &claim {
            Claim::Busy => return Ok(Some((stored, claim))),
            Claim::Started(started) => Some(started.execution()),
            Claim::Failed(_) | Claim::Skipped(_) | Claim::Gone => None,
        };
        Ok(self.store.save_schedule(&stored, begun)?.then_some((stored, claim)))
    }

    fn take_occurrence(&self, stored: &mut StoredSchedule, tried: &mut Tried) -> Result<Claim> {
        let (deployment, schedule) = (self.deployments().get(&stored.deployment_id)?, &mut stored.schedule);
        let is_free = self.executions().settle(&deployment, &Stop::default())?.is_none();
        let Some(lock) = tried.lock.take().filter(|_| is_free) else { return Ok(Claim::Busy) };
        self.note_end_of_run(schedule)?;
        let (calendar, now) = (schedule.timetable.calendar()?, Timestamp::now());
        let Some(due) = schedule.next.filter(|due| *due <= now) else { return Ok(Claim::Gone) };
        if let Some(limit) = schedule.too_late_until(now) {
            let reason = format!("it was more than {} min late", schedule.slip);
            schedule.skip(&calendar, limit, &reason);
            return Ok(Claim::Skipped(reason));
        }
        let deployment = self.deployments().load(&deployment)?;
        if let Some(workflow) = deployment.topology.workflows.get(&schedule.workflow_id)
            && let Err(error) = workflow::check_available(workflow, deployment.subject())
        {
            let reason = format!("`{}` cannot run: {}", schedule.workflow_id, error.message());
            schedule.skip(&calendar, now, &reason);
            return Ok(Claim::Skipped(reason));
        }

        schedule.runs = schedule.runs.saturating_add(1);
        schedule.advance(&calendar, now);
        let started = self.executions().start_locked(deployment, &start_of(schedule), lock);
        let execution_id = started.as_ref().ok().map(|started| started.execution.id.clone());
        schedule.last_run =
            Some(LastRun { at: now, execution_id, status: ExecutionStatus::Started, error: None });
        Ok(match started {
            Ok(mut started) => {
                started.execution.created_by.clone_from(&schedule.created_by);
                started.execution.scheduled_for = Some(due);
                Claim::Started(Box::new(started))
            }
            Err(error) => {
                schedule.end_run(ExecutionStatus::Failed, Some(error.to_string()));
                Claim::Failed(error)
            }
        })
    }

    /// Notes the runs that have ended, whoever ran them, and follows a clock that has been put back.
    /// A write that loses to another is made up for by the next call.
    pub fn tend_schedules(&self) -> Result<()> {
        for mut stored in self.store.running_schedules()? {
            let was_enabled = stored.schedule.enabled;
            if self.note_end_of_run(&mut stored.schedule)? {
                let StoredSchedule { deployment_id, schedule, .. } = &stored;
                let subject = format!("{deployment_id}/{} (after a failure)", schedule.name);
                let audited = (was_enabled && !schedule.enabled)
                    .then(|| self.store.audited(&schedule.created_by, "schedule.disable", &subject));
                audited.as_ref().unwrap_or(&self.store).save_schedule(&stored, None)?;
            }
        }
        for mut stored in self.store.schedules_paced_after(Timestamp::now())? {
            // Read anew: a claim since the query began is not a step of the clock.
            let now = Timestamp::now();
            if stored.schedule.paced_at.is_some_and(|paced_at| paced_at > now) {
                stored.schedule.keep_pace(&stored.schedule.timetable.calendar()?, now);
                self.store.save_schedule(&stored, None)?;
            }
        }
        Ok(())
    }

    /// Whether there was one to note. Stores nothing.
    pub(super) fn note_end_of_run(&self, schedule: &mut Schedule) -> Result<bool> {
        let Some(id) = schedule.running() else { return Ok(false) };
        match self.store.execution(id)? {
            Some(execution) if execution.status.is_active() => return Ok(false),
            Some(execution) => schedule.end_run(execution.status, execution.error),
            None => schedule.last_run = None,
        }
        Ok(true)
    }
}

fn start_of(schedule: &Schedule) -> Start {
    Start {
        workflow_id: schedule.workflow_id.clone(),
        parameters: already_typed(&schedule.parameters),
        allow_custom_parameters: schedule.allow_custom_parameters,
        force: schedule.force,
        ..Start::default()
    }
}
