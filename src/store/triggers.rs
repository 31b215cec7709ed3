//! Triggers, and the pushes that they have acted on.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Durability, PullRequestSettings, Store, execute};
use crate::model::{BlobId, DeploymentKey, Map, Result};

/// A trigger runs a workflow on a push. It is stored as JSON: a field may be added, with a default, but not renamed.
#[derive(Serialize, Deserialize)]
pub struct Trigger {
    pub name: String,
    pub deployment_id: String,
    pub workflow_id: String,
    pub parameters: Map,
    /// None lets a push to any branch or tag start it.
    pub branch: Option<String>,
    /// Shared with the git host. It is the key of a signature, so it cannot be hashed.
    pub secret: String,
    /// If this is set, it plans pull requests and applies merges, and runs no workflow.
    #[serde(default)]
    pub pull_requests: Option<PullRequestSettings>,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl Store {
    /// Returns false if the name is taken.
    pub fn add_trigger(&self, deployment: DeploymentKey, trigger: &Trigger) -> Result<bool> {
        let (sql, details) =
            ("INSERT OR IGNORE INTO triggers VALUES (?1, ?2, ?3)", self.cipher.seal_json(trigger)?);
        self.write(Durability::Synced, |db| {
            Ok(execute(db, sql, params![trigger.name, deployment, details])? > 0)
        })
    }

    pub fn triggers(&self, name: Option<&str>) -> Result<Vec<Trigger>> {
        let reach = self.is_in_reach("deployment")?;
        let sql = format!(
            "SELECT details FROM triggers WHERE (?1 IS NULL OR name = ?1) AND {reach} ORDER BY rowid"
        );
        self.rows(&sql, [name], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn delete_trigger(&self, name: &str) -> Result<bool> {
        let sql = format!("DELETE FROM triggers WHERE name = ?1 AND {}", self.is_in_reach("deployment")?);
        self.write(Durability::Synced, |db| Ok(execute(db, &sql, [name])? > 0))
    }

    pub fn has_push(&self, trigger: &str, hash: &BlobId) -> Result<bool> {
        let sql = "SELECT 1 FROM pushes WHERE trigger_name = ?1 AND hash = ?2";
        Ok(self.row(sql, params![trigger, hash], |_| Ok(()))?.is_some())
    }

    pub fn is_last_push(&self, trigger: &str, hash: &BlobId) -> Result<bool> {
        let sql = "SELECT hash = ?2 FROM pushes WHERE trigger_name = ?1 ORDER BY rowid DESC LIMIT 1";
        Ok(self.row(sql, params![trigger, hash], |row| Ok(row.get(0)?))?.unwrap_or(false))
    }

    /// It becomes the last, even if it was there before.
    pub fn add_push(&self, trigger: &str, hash: &BlobId) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO pushes VALUES (?1, ?2)";
        self.write(Durability::Synced, |db| execute(db, sql, params![trigger, hash]).map(drop))
    }
}
