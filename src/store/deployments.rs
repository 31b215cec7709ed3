//! Deployments and their plans.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::columns::{Json, Name, Time};
use super::{Durability, Store, blobs, execute};
use crate::blueprint::Plan;
use crate::model::{BlobId, DeploymentKey, Error, Instance, Result};

const SELECT: &str =
    "SELECT key, id, blueprint_id, details, created_at FROM deployments WHERE deleted_at IS NULL";

#[derive(Clone)]
pub struct StoredDeployment {
    pub key: DeploymentKey,
    pub id: String,
    pub blueprint_id: String,
    pub details: DeploymentDetails,
    pub created_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeploymentDetails {
    /// The blueprint's files. They stay for as long as the deployment does.
    pub archive: BlobId,
    pub display_name: String,
    pub labels: Vec<(String, String)>,
    pub visibility: String,
    pub created_by: String,
}

impl Store {
    /// False if the id is taken.
    pub fn add_deployment(
        &self,
        id: &str,
        blueprint_id: &str,
        details: &DeploymentDetails,
        plan: &Plan,
        instances: &[Instance],
    ) -> Result<bool> {
        let (sealed_details, plan) = (self.cipher.seal_json(details)?, self.cipher.seal_json(plan)?);
        self.write(Durability::Synced, |db| {
            let sql = "INSERT OR IGNORE INTO deployments (id, blueprint_id, details, plan, created_at)
                       VALUES (?1, ?2, ?3, ?4, ?5)";
            if execute(db, sql, params![id, blueprint_id, sealed_details, plan, Time::now()])? == 0 {
                return Ok(false);
            }
            let key = db.last_insert_rowid();
            execute(db, "INSERT INTO deployment_blobs VALUES (?1, ?2)", params![key, details.archive])?;
            for Instance { id, node_id, state, links } in instances {
                let sql = "INSERT INTO instances VALUES (?1, ?2, ?3, ?4, ?5, NULL)";
                execute(db, sql, params![key, id, node_id, Name(state), Json(links)])?;
            }
            Ok(true)
        })
    }

    pub fn deployment(&self, id: &str) -> Result<Option<StoredDeployment>> {
        self.row(&format!("{SELECT} AND id = ?1"), [id], |row| self.read_deployment(row))
    }

    pub fn deployments(&self) -> Result<Vec<StoredDeployment>> {
        self.rows(&format!("{SELECT} ORDER BY key"), [], |row| self.read_deployment(row))
    }

    pub fn plan(&self, deployment: DeploymentKey) -> Result<Plan> {
        let sql = "SELECT plan FROM deployments WHERE key = ?1 AND deleted_at IS NULL";
        self.row(sql, [deployment], |row| self.cipher.open_json(row.get(0)?))?
            .ok_or_else(|| Error::new("the deployment has just been deleted"))
    }

    /// Its state history stays, and so do its executions unless `with_logs`.
    pub fn delete_deployment(&self, key: DeploymentKey, with_logs: bool) -> Result<()> {
        self.write(Durability::Synced, |db| {
            let sql = "UPDATE deployments SET deleted_at = ?2, plan = NULL WHERE key = ?1";
            execute(db, sql, params![key, Time::now()])?;
            execute(db, "DELETE FROM instances WHERE deployment = ?1", [key])?;
            execute(db, "DELETE FROM deployment_blobs WHERE deployment = ?1", [key])?;
            if with_logs {
                execute(db, "DELETE FROM executions WHERE deployment = ?1", [key])?;
            }
            blobs::delete_unused(db)
        })
    }

    fn read_deployment(&self, row: &Row) -> Result<StoredDeployment> {
        Ok(StoredDeployment {
            key: row.get(0)?,
            id: row.get(1)?,
            blueprint_id: row.get(2)?,
            details: self.cipher.open_json(row.get(3)?)?,
            created_at: row.get::<_, Time>(4)?.0,
        })
    }
}
