//! Attempts at operations that are meant for workers.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::columns::{Name, Time};
use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Origin, Request, Result};

const SELECT: &str = "SELECT ticket, deployment, status, token, worker, heard_at, stop FROM dispatches";

/// This says whether a dispatch waits for a worker, runs on one, or has been given up.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DispatchStatus {
    Waiting,
    Running,
    /// Its worker has been given up. Nothing that comes from it counts any more.
    Fenced,
}

/// A dispatch is one attempt at an operation that is meant for a worker.
pub struct Dispatch {
    pub ticket: String,
    pub deployment: DeploymentKey,
    pub status: DispatchStatus,
    /// The name of the token that has claimed it.
    pub token: Option<String>,
    pub worker: Option<String>,
    pub heard_at: Timestamp,
    /// This is set once the operation is to stop: how many milliseconds it is given for that.
    pub stop: Option<u32>,
}

/// This is the operation that a dispatch carries, with the tag of the workers that may run it.
#[derive(Serialize, Deserialize)]
pub struct RemoteOperation {
    pub request: Request,
    pub origin: Origin,
    pub tag: String,
    pub time_limit_millis: Option<u64>,
}

impl Store {
    pub fn add_dispatch(&self, ticket: &str, order: &RemoteOperation) -> Result<()> {
        let (Request { deployment, task, .. }, details) = (&order.request, self.cipher.seal_json(order)?);
        self.write(Durability::Buffered, |db| {
            let sql = "INSERT INTO dispatches VALUES (?1, ?2, ?3, 'waiting', NULL, NULL, ?4, NULL)";
            execute(db, sql, params![ticket, deployment, task.execution_id, Time::now()])?;
            execute(db, "INSERT INTO dispatch_orders VALUES (?1, ?2)", params![ticket, details]).map(drop)
        })
    }

    pub fn dispatch(&self, ticket: &str) -> Result<Option<Dispatch>> {
        self.row(&format!("{SELECT} WHERE ticket = ?1"), [ticket], read_dispatch)
    }

    pub fn order(&self, ticket: &str) -> Result<Option<RemoteOperation>> {
        self.row("SELECT details FROM dispatch_orders WHERE ticket = ?1", [ticket], |row| {
            self.cipher.open_json(row.get(0)?)
        })
    }

    /// Returns the dispatches that are not fenced.
    pub fn open_dispatches(&self, execution_id: &str) -> Result<Vec<Dispatch>> {
        self.rows(
            &format!("{SELECT} WHERE execution = ?1 AND status != 'fenced'"),
            [execution_id],
            read_dispatch,
        )
    }

    /// Does nothing unless it is waiting, so only one worker ever gets it.
    pub fn claim_dispatch(&self, ticket: &str, token: &str, worker: &str) -> Result<()> {
        let sql = "UPDATE dispatches SET status = 'running', token = ?2, worker = ?3, heard_at = ?4
                   WHERE ticket = ?1 AND status = 'waiting'";
        self.write(Durability::Synced, |db| {
            execute(db, sql, params![ticket, token, worker, Time::now()]).map(drop)
        })
    }

    pub fn hand_dispatch_over(&self, ticket: &str, token: &str) -> Result<()> {
        let sql = "UPDATE dispatches SET token = ?2 WHERE ticket = ?1";
        self.write(Durability::Synced, |db| execute(db, sql, params![ticket, token]).map(drop))
    }

    /// No worker could be heard while there was no server.
    pub fn forgive_silences(&self) -> Result<()> {
        let sql = "UPDATE dispatches SET heard_at = ?1 WHERE status = 'running'";
        self.write(Durability::Buffered, |db| execute(db, sql, params![Time::now()]).map(drop))
    }

    pub fn stop_dispatch(&self, ticket: &str, patience_millis: u32) -> Result<()> {
        let sql = "UPDATE dispatches SET stop = ?2 WHERE ticket = ?1";
        self.write(Durability::Buffered, |db| execute(db, sql, params![ticket, patience_millis]).map(drop))
    }

    pub fn fence_dispatch(&self, ticket: &str) -> Result<()> {
        let sql = "UPDATE dispatches SET status = 'fenced', stop = NULL WHERE ticket = ?1";
        self.write(Durability::Synced, |db| execute(db, sql, [ticket]).map(drop))
    }

    /// Returns false, and deletes nothing, if the dispatch no longer has this status.
    pub fn delete_dispatch(&self, ticket: &str, status: DispatchStatus) -> Result<bool> {
        let sql = "DELETE FROM dispatches WHERE ticket = ?1 AND status = ?2";
        self.write(Durability::Buffered, |db| Ok(execute(db, sql, params![ticket, Name(status)])? > 0))
    }

    pub fn deployment_has_blob(&self, deployment: DeploymentKey, id: &BlobId) -> Result<bool> {
        let sql = "SELECT 1 FROM deployment_blobs WHERE deployment = ?1 AND blob = ?2
                   UNION ALL SELECT 1 FROM states WHERE deployment = ?1 AND blob = ?2";
        Ok(self.row(sql, params![deployment, id], |_| Ok(()))?.is_some())
    }
}

fn read_dispatch(row: &Row) -> Result<Dispatch> {
    Ok(Dispatch {
        ticket: row.get(0)?,
        deployment: row.get(1)?,
        status: row.get::<_, Name<_>>(2)?.0,
        token: row.get(3)?,
        worker: row.get(4)?,
        heard_at: row.get::<_, Time>(5)?.0,
        stop: row.get(6)?,
    })
}
