//! Schedules, and how far each has got.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::columns::Time;
use super::{Durability, Execution, Store, execute};
use crate::calendar::Timetable;
use crate::model::{DeploymentKey, ExecutionStatus, Map, Result};

const SELECT: &str = "SELECT s.key, s.revision, d.id, s.details
                      FROM schedules s JOIN deployments d ON d.key = s.deployment";
pub(super) const DELETE_SCHEDULE: &str = "DELETE FROM schedules WHERE deployment = ?1 AND name = ?2";

/// A schedule runs a workflow on a timetable, and records how far it has got.
#[derive(Clone, Serialize, Deserialize)]
pub struct Schedule {
    pub name: String,
    pub workflow_id: String,
    /// Only the given parameters are stored. The defaults are the workflow's at the time of a run.
    pub parameters: Map,
    pub allow_custom_parameters: bool,
    pub force: bool,
    pub timetable: Timetable,
    /// How many minutes late an occurrence may start. 0 sets no limit.
    pub slip: u32,
    pub stop_on_fail: bool,
    pub enabled: bool,
    pub created_by: String,
    pub created_at: Timestamp,
    /// This is None if the schedule is disabled or has ended.
    pub next: Option<Timestamp>,
    /// An interval notes here when `next` was set. If the clock says less later, it has been put back.
    pub paced_at: Option<Timestamp>,
    pub runs: u32,
    pub last_run: Option<LastRun>,
    pub last_skip: Option<Skip>,
}

/// This is the latest run of a schedule, and its status.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastRun {
    pub at: Timestamp,
    /// This is None if the run failed its checks.
    pub execution_id: Option<String>,
    pub status: ExecutionStatus,
    pub error: Option<String>,
}

/// This is an occurrence that a schedule did not run, with the reason.
#[derive(Clone, Serialize, Deserialize)]
pub struct Skip {
    pub occurrence: Timestamp,
    pub reason: String,
}

/// This identifies a schedule's row in the database.
#[derive(Clone, Copy)]
pub struct ScheduleKey(i64);

/// This is a schedule as it was read. Its `revision` tells whether it has been changed since.
#[derive(Clone)]
pub struct StoredSchedule {
    pub key: ScheduleKey,
    revision: i64,
    pub deployment_id: String,
    pub schedule: Schedule,
}

impl Schedule {
    /// The execution whose end has not been noted here yet.
    pub fn running(&self) -> Option<&str> {
        self.last_run.as_ref().filter(|run| run.status.is_active())?.execution_id.as_deref()
    }
}

impl Store {
    /// Returns false if the name is taken, or the deployment is gone.
    pub fn add_schedule(
        &self,
        deployment: DeploymentKey,
        schedule: &Schedule,
        replace: bool,
    ) -> Result<bool> {
        self.write(Durability::Synced, |db| {
            if replace {
                execute(db, DELETE_SCHEDULE, params![deployment, schedule.name])?;
            }
            self.insert_schedule(db, deployment, schedule)
        })
    }

    pub(super) fn insert_schedule(
        &self,
        db: &Connection,
        deployment: DeploymentKey,
        schedule: &Schedule,
    ) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO schedules (deployment, name, revision, details, due_at)
                   SELECT key, ?2, 0, ?3, ?4 FROM deployments WHERE key = ?1 AND deleted_at IS NULL";
        let details = self.cipher.seal_json(schedule)?;
        Ok(execute(db, sql, params![deployment, schedule.name, details, schedule.next.map(Time)])? > 0)
    }

    /// Returns false, and stores nothing, if the schedule has been changed or deleted since it was read.
    /// `begun` is stored in the same transaction, so that an occurrence is either still due or has its run.
    pub fn save_schedule(&self, stored: &StoredSchedule, begun: Option<&Execution>) -> Result<bool> {
        let StoredSchedule { key, revision, schedule, .. } = stored;
        let details = self.cipher.seal_json(schedule)?;
        let (due_at, paced_at) = (schedule.next.map(Time), schedule.paced_at.map(Time));
        self.write(Durability::Synced, |db| {
            let sql = "UPDATE schedules SET revision = ?2 + 1, details = ?3, due_at = ?4, paced_at = ?5, running = ?6
                       WHERE key = ?1 AND revision = ?2";
            if execute(db, sql, params![key.0, revision, details, due_at, paced_at, schedule.running()])? == 0 {
                return Ok(false);
            }
            if let Some(execution) = begun {
                self.put_execution(db, execution)?;
                let sql = "INSERT INTO scheduled_executions VALUES (?1, ?2)";
                execute(db, sql, params![execution.id, execution.scheduled_for.map(Time)])?;
            }
            Ok(true)
        })
    }

    pub fn delete_schedule(&self, key: ScheduleKey) -> Result<()> {
        let sql = "DELETE FROM schedules WHERE key = ?1";
        self.write(Durability::Synced, |db| execute(db, sql, [key.0]).map(drop))
    }

    pub fn schedule(&self, key: ScheduleKey) -> Result<Option<StoredSchedule>> {
        self.row(&format!("{SELECT} WHERE s.key = ?1"), [key.0], |row| self.read_schedule(row))
    }

    pub fn schedules(&self, deployment: Option<DeploymentKey>) -> Result<Vec<StoredSchedule>> {
        let reach = self.is_in_reach("d.key")?;
        let sql = format!("{SELECT} WHERE (?1 IS NULL OR s.deployment = ?1) AND {reach} ORDER BY s.key");
        self.rows(&sql, [deployment], |row| self.read_schedule(row))
    }

    /// Returns first the schedule that has been due longest. Reads only an index.
    pub fn due_schedules(&self, now: Timestamp) -> Result<Vec<(ScheduleKey, DeploymentKey)>> {
        let sql = "SELECT key, deployment FROM schedules WHERE due_at <= ?1 ORDER BY due_at";
        self.rows(sql, [Time(now)], |row| Ok((ScheduleKey(row.get(0)?), row.get(1)?)))
    }

    pub fn running_schedules(&self) -> Result<Vec<StoredSchedule>> {
        self.rows(&format!("{SELECT} WHERE s.running IS NOT NULL"), [], |row| self.read_schedule(row))
    }

    pub fn schedules_paced_after(&self, time: Timestamp) -> Result<Vec<StoredSchedule>> {
        self.rows(&format!("{SELECT} WHERE s.paced_at > ?1"), [Time(time)], |row| self.read_schedule(row))
    }

    fn read_schedule(&self, row: &Row) -> Result<StoredSchedule> {
        Ok(StoredSchedule {
            key: ScheduleKey(row.get(0)?),
            revision: row.get(1)?,
            deployment_id: row.get(2)?,
            schedule: self.cipher.open_json(row.get(3)?)?,
        })
    }
}
