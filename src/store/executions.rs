//! Executions and their events.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};

use super::columns::{Name, Time};
use super::revisions::put_position;
use super::{Durability, Position, Store, Window, execute};
use crate::model::{DeploymentKey, Event, ExecutionStatus, Map, Result};

pub(super) const SELECT: &str =
    "SELECT e.id, e.deployment, d.id, d.blueprint_id, workflow_id, parameters, status, error,
                             created_by, e.created_at, ended_at, is_system, is_check, is_dry_run, served, resumed_by, part_of,
                             (SELECT scheduled_for FROM scheduled_executions WHERE execution = e.id) AS scheduled_for
                      FROM executions e JOIN deployments d ON d.key = e.deployment";
pub(super) const SET_SPEC: &str = "UPDATE executions SET recipe = ?2 WHERE id = ?1";

/// An execution is one run of a workflow, or of a command of kedge's own, on a deployment.
#[derive(Clone, Serialize, Deserialize)]
pub struct Execution {
    pub id: String,
    pub deployment: DeploymentKey,
    pub deployment_id: String,
    pub blueprint_id: String,
    pub workflow_id: String,
    /// Whether it is a command of kedge's own, and no workflow.
    pub is_system: bool,
    /// Whether it has only looked.
    pub is_check: bool,
    pub is_dry_run: bool,
    /// How often a server has begun it, until it ends by itself.
    pub served: u32,
    /// This and the error may be confidential, so they are not sent to a command along with the rest.
    #[serde(skip)]
    pub parameters: Map,
    pub status: ExecutionStatus,
    #[serde(skip)]
    pub error: Option<String>,
    pub created_by: String,
    pub resumed_by: Option<String>,
    /// The execution whose Component or SharedResource has started it.
    pub part_of: Option<String>,
    pub created_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// The occurrence of a schedule that it runs for.
    pub scheduled_for: Option<Timestamp>,
}

impl Execution {
    /// Returns the user in whose name the execution acts now.
    pub fn author(&self) -> &str {
        self.resumed_by.as_deref().unwrap_or(&self.created_by)
    }
}

impl Store {
    /// Stores it as started, whether it is new or resumed. Either way it becomes the deployment's latest.
    pub fn begin_execution(&self, execution: &Execution, event: &Event) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            self.put_execution(db, execution)?;
            self.insert_event(db, &execution.id, event)
        })
    }

    pub(super) fn put_execution(&self, db: &Connection, execution: &Execution) -> Result<()> {
        let Execution { id, deployment, workflow_id, is_system, created_by, created_at, .. } = execution;
        let (parameters, status) =
            (self.cipher.seal_json(&execution.parameters)?, Name(ExecutionStatus::Started));
        let sql =
            "INSERT INTO executions VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL, ?7, ?8, NULL, ?9, TRUE, NULL, ?10, ?11, ?12, ?13)
                   ON CONFLICT DO UPDATE SET status = ?6, error = NULL, ended_at = NULL, has_events = TRUE, served = ?11,
                   resumed_by = ?12, rowid = (SELECT max(rowid) + 1 FROM executions)";
        execute(
            db,
            sql,
            params![
                id,
                deployment,
                workflow_id,
                is_system,
                parameters,
                status,
                created_by,
                Time(*created_at),
                execution.is_check,
                execution.is_dry_run,
                execution.served,
                execution.resumed_by,
                execution.part_of
            ],
        )
        .map(drop)
    }

    pub fn set_spec(&self, id: &str, spec: &impl serde::Serialize) -> Result<()> {
        let spec = self.cipher.seal_json(spec)?;
        self.write(Durability::Buffered, |db| execute(db, SET_SPEC, params![id, spec]).map(drop))
    }

    pub fn spec<R: serde::de::DeserializeOwned>(&self, id: &str) -> Result<Option<R>> {
        let sql = "SELECT recipe FROM executions WHERE id = ?1 AND recipe IS NOT NULL";
        self.row(sql, [id], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn mark_not_a_check(&self, id: &str) -> Result<()> {
        let sql = "UPDATE executions SET is_check = FALSE WHERE id = ?1";
        self.write(Durability::Buffered, |db| execute(db, sql, [id]).map(drop))
    }

    pub fn release_from_server(&self, id: &str) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            execute(db, "UPDATE executions SET served = 0 WHERE id = ?1", [id]).map(drop)
        })
    }

    pub fn ended_served_executions(&self) -> Result<Vec<Execution>> {
        self.rows(&format!("{SELECT} WHERE served > 0 AND ended_at IS NOT NULL"), [], |row| {
            self.read_execution(row)
        })
    }

    pub fn count_executions(&self) -> Result<Vec<(ExecutionStatus, u32)>> {
        let sql = format!(
            "SELECT status, count(*) FROM executions WHERE {} GROUP BY status",
            self.is_in_reach("deployment")?
        );
        self.rows(&sql, [], |row| Ok((row.get::<_, Name<_>>(0)?.0, row.get(1)?)))
    }

    /// Returns false if the execution has ended.
    pub fn request_cancel(&self, id: &str, status: ExecutionStatus) -> Result<bool> {
        let sql = "UPDATE executions SET status = ?2 WHERE id = ?1 AND ended_at IS NULL";
        self.write(Durability::Buffered, |db| Ok(execute(db, sql, params![id, Name(status)])? > 0))
    }

    pub fn set_execution_error(&self, id: &str, error: &str) -> Result<()> {
        let (sql, error) = ("UPDATE executions SET error = ?2 WHERE id = ?1", self.cipher.seal_json(&error)?);
        self.write(Durability::Synced, |db| execute(db, sql, params![id, error]).map(drop))
    }

    pub fn execution_status(&self, id: &str) -> Result<Option<ExecutionStatus>> {
        self.row("SELECT status FROM executions WHERE id = ?1", [id], |row| Ok(row.get::<_, Name<_>>(0)?.0))
    }

    /// Returns the executions that have not ended, or have a task that has not.
    pub fn unsettled_executions(&self, deployment: Option<DeploymentKey>) -> Result<Vec<Execution>> {
        let sql = format!(
            "{SELECT} WHERE d.deleted_at IS NULL AND (?1 IS NULL OR d.key = ?1) AND e.id IN
             (SELECT id FROM executions WHERE ended_at IS NULL UNION SELECT execution FROM tasks WHERE succeeded IS NULL)"
        );
        self.rows(&sql, [deployment], |row| self.read_execution(row))
    }

    /// `position` is where it leaves the deployment, if that is to change together with its status.
    pub fn end_execution(
        &self,
        Execution { id, deployment, .. }: &Execution,
        position: Option<Position>,
        status: ExecutionStatus,
        error: Option<&str>,
        event: &Event,
    ) -> Result<()> {
        let error = error.map(|text| self.cipher.seal_json(&text)).transpose()?;
        self.write(Durability::Synced, |db| {
            let sql = "UPDATE executions SET status = ?2, error = ?3, ended_at = ?4 WHERE id = ?1";
            execute(db, sql, params![id, Name(status), error, Time(event.at)])?;
            position.into_iter().try_for_each(|position| put_position(db, *deployment, position))?;
            self.insert_event(db, id, event)
        })
    }

    /// Finds an execution even if its deployment has been deleted.
    pub fn execution(&self, id: &str) -> Result<Option<Execution>> {
        let found = self.row(&format!("{SELECT} WHERE e.id = ?1"), [id], |row| self.read_execution(row))?;
        Ok(found.filter(|execution| self.reaches(&execution.deployment_id)))
    }

    /// Lists the executions of one deployment, or of all that are not deleted.
    pub fn executions(&self, deployment: Option<DeploymentKey>) -> Result<Vec<Execution>> {
        let reach = self.is_in_reach("d.key")?;
        let sql = format!(
            "{SELECT} WHERE d.deleted_at IS NULL AND {reach} AND (?1 IS NULL OR d.key = ?1) ORDER BY e.rowid"
        );
        self.rows(&sql, [deployment], |row| self.read_execution(row))
    }

    /// Lists the executions of one deployment, or of all that are not deleted, newest first.
    pub fn recent_executions(
        &self,
        deployment: Option<DeploymentKey>,
        window: Window,
    ) -> Result<Vec<Execution>> {
        // Written apart, since a test for null would keep SQLite from using the index.
        let which = if deployment.is_some() { "e.deployment = ?1" } else { "d.deleted_at IS NULL" };
        let reach = self.is_in_reach("d.key")?;
        let sql = format!("{SELECT} WHERE {which} AND {reach} ORDER BY e.rowid DESC LIMIT ?2 OFFSET ?3");
        self.rows(&sql, params![deployment, window.limits()[0], window.limits()[1]], |row| {
            self.read_execution(row)
        })
    }

    pub fn latest_execution(&self, deployment: DeploymentKey) -> Result<Option<Execution>> {
        let sql = format!(
            "{SELECT} WHERE e.deployment = ?1 AND NOT is_system AND NOT is_check ORDER BY e.rowid DESC LIMIT 1"
        );
        self.row(&sql, [deployment], |row| self.read_execution(row))
    }

    pub fn execution_before(&self, later: &Execution) -> Result<Option<Execution>> {
        let sql = format!(
            "{SELECT} WHERE e.deployment = ?1 AND NOT is_system AND NOT is_check
             AND e.rowid < (SELECT rowid FROM executions WHERE id = ?2) ORDER BY e.rowid DESC LIMIT 1"
        );
        self.row(&sql, params![later.deployment, later.id], |row| self.read_execution(row))
    }

    /// When the deployment's newest execution, of whatever kind, ended.
    pub fn last_end(&self, deployment: DeploymentKey) -> Result<Option<Timestamp>> {
        let sql = "SELECT ended_at FROM executions WHERE deployment = ?1 ORDER BY rowid DESC LIMIT 1";
        let end = self.row(sql, [deployment], |row| Ok(row.get::<_, Option<Time>>(0)?))?;
        Ok(end.flatten().map(|time| time.0))
    }

    pub fn add_event(&self, execution_id: &str, event: &Event) -> Result<()> {
        self.write(Durability::Buffered, |db| self.insert_event(db, execution_id, event))
    }

    /// Returns the events in order, leaving out the first `skip`.
    pub fn events(&self, execution_id: &str, skip: usize) -> Result<Vec<Event>> {
        let sql = "SELECT event FROM events WHERE execution = ?1 ORDER BY id LIMIT -1 OFFSET ?2";
        self.rows(sql, params![execution_id, skip as i64], |row| self.cipher.open_json(row.get(0)?))
    }

    pub(super) fn insert_event(&self, db: &Connection, execution_id: &str, event: &Event) -> Result<()> {
        let sql = "INSERT INTO events (execution, event) VALUES (?1, ?2)";
        execute(db, sql, params![execution_id, self.cipher.seal_json(event)?]).map(drop)
    }

    pub(super) fn read_execution(&self, row: &Row) -> Result<Execution> {
        Ok(Execution {
            id: row.get(0)?,
            deployment: row.get(1)?,
            deployment_id: row.get(2)?,
            blueprint_id: row.get(3)?,
            workflow_id: row.get(4)?,
            is_system: row.get(11)?,
            is_check: row.get(12)?,
            is_dry_run: row.get(13)?,
            served: row.get(14)?,
            parameters: self.cipher.open_json(row.get(5)?)?,
            status: row.get::<_, Name<_>>(6)?.0,
            error: row.get::<_, Option<_>>(7)?.map(|sealed| self.cipher.open_json(sealed)).transpose()?,
            created_by: row.get(8)?,
            resumed_by: row.get(15)?,
            part_of: row.get(16)?,
            created_at: row.get::<_, Time>(9)?.0,
            ended_at: row.get::<_, Option<Time>>(10)?.map(|time| time.0),
            scheduled_for: row.get::<_, Option<Time>>("scheduled_for")?.map(|time| time.0),
        })
    }
}
