//! The operations of each execution. One is stored as running before it starts, so after a crash each
//! is known to be untouched, finished or interrupted.

use std::collections::HashSet;

use rusqlite::params;

use super::columns::Name;
use super::runtime_properties::{Prepared, set_runtime_properties};
use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, Event, ExecutionStatus, Map, Result, TaskId};

/// This is a task that is stored as started and not yet ended.
pub struct RunningTask {
    pub id: TaskId,
    pub instance_id: String,
    pub operation: String,
    pub implementation: String,
}

/// This is what an attempt at a task leaves behind. It is all stored in one transaction.
pub struct TaskEnd<'a> {
    pub deployment: DeploymentKey,
    pub task: &'a RunningTask,
    /// This is None if the task is not over, or was never stored.
    pub succeeded: Option<bool>,
    pub runtime_properties: &'a Map,
    pub event: &'a Event,
}

impl Store {
    pub fn start_task(
        &self,
        RunningTask { id, instance_id, operation, implementation }: &RunningTask,
        event: &Event,
    ) -> Result<()> {
        self.write(Durability::Synced, |db| {
            let sql = "INSERT OR REPLACE INTO tasks VALUES (?1, ?2, ?3, ?4, ?5, NULL)";
            execute(db, sql, params![id.execution_id, id.key, instance_id, operation, implementation])?;
            self.insert_event(db, &id.execution_id, event)
        })
    }

    pub fn end_task(
        &self,
        TaskEnd { deployment, task, succeeded, runtime_properties, event }: &TaskEnd<'_>,
    ) -> Result<()> {
        let prepared = Prepared::of(runtime_properties);
        let sealed = prepared.sealed(self)?;
        self.write(Durability::Buffered, |db| {
            let sql =
                "UPDATE tasks SET succeeded = coalesce(?3, succeeded) WHERE execution = ?1 AND key = ?2";
            execute(db, sql, params![task.id.execution_id, task.id.key, succeeded])?;
            set_runtime_properties(db, *deployment, &task.instance_id, &sealed)?;
            self.insert_event(db, &task.id.execution_id, event)
        })
    }

    pub fn succeeded_tasks(&self, execution_id: &str) -> Result<HashSet<String>> {
        let sql = "SELECT key FROM tasks WHERE execution = ?1 AND succeeded";
        Ok(self.rows(sql, [execution_id], |row| Ok(row.get(0)?))?.into_iter().collect())
    }

    pub fn running_tasks(&self, execution_id: &str) -> Result<Vec<RunningTask>> {
        let sql = "SELECT key, instance, operation, implementation FROM tasks WHERE execution = ?1 AND succeeded IS NULL";
        self.rows(sql, [execution_id], |row| {
            let id = TaskId { execution_id: execution_id.to_owned(), key: row.get(0)? };
            Ok(RunningTask {
                id,
                instance_id: row.get(1)?,
                operation: row.get(2)?,
                implementation: row.get(3)?,
            })
        })
    }
}

impl Store {
    /// Notes that `execution_id` changes the deployment, after all others that have not completed.
    pub fn overtake_others(&self, deployment: DeploymentKey, execution_id: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO overtaken_executions
                   SELECT id, ?2 FROM executions WHERE deployment = ?1 AND id != ?2 AND status != ?3";
        let values = params![deployment, execution_id, Name(ExecutionStatus::Terminated)];
        self.write(Durability::Buffered, |db| execute(db, sql, values).map(drop))
    }

    /// Works like `overtake_others`, but for unfinished executions that destroy whatever a state holds.
    pub fn overtake_uninstalls(&self, deployment: DeploymentKey, execution_id: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO overtaken_executions SELECT id, ?2 FROM executions
                   WHERE deployment = ?1 AND workflow_id IN ('uninstall', 'reinstall', 'destroy') AND status != ?3";
        let values = params![deployment, execution_id, Name(ExecutionStatus::Terminated)];
        self.write(Durability::Buffered, |db| execute(db, sql, values).map(drop))
    }

    /// The first execution that has changed the deployment since this one ran.
    pub fn overtaken_by(&self, execution_id: &str) -> Result<Option<String>> {
        let sql = "SELECT later FROM overtaken_executions WHERE execution = ?1";
        self.row(sql, [execution_id], |row| Ok(row.get(0)?))
    }

    pub fn set_plan_to_apply(&self, execution_id: &str, plan_id: &str, allow_protected: bool) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO plans_to_apply VALUES (?1, ?2, ?3)";
        let values = params![execution_id, plan_id, allow_protected];
        self.write(Durability::Buffered, |db| execute(db, sql, values).map(drop))
    }

    /// The plan's id, and whether the execution may destroy protected resources.
    pub fn plan_to_apply(&self, execution_id: &str) -> Result<Option<(String, bool)>> {
        let sql = "SELECT plan, allow_protected FROM plans_to_apply WHERE execution = ?1";
        self.row(sql, [execution_id], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
