//! What a deployment was made of after each successful change.

use jiff::Timestamp;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::columns::Time;
use super::{Durability, Store, StoredDeployment, execute};
use crate::model::{DeploymentKey, Result};

pub struct Revision {
    pub number: u32,
    /// The one that was in force before it.
    pub parent: Option<u32>,
    pub blueprint_id: String,
    pub execution_id: String,
    pub created_at: Timestamp,
}

/// Where a deployment stands among its revisions.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The one that it was last taken to.
    pub revision: Option<u32>,
    /// Whether a change has begun since, and not succeeded.
    pub is_off: bool,
}

impl Store {
    /// It becomes the one in force.
    pub fn add_revision(
        &self,
        deployment: &StoredDeployment,
        execution_id: &str,
        definition: &impl Serialize,
    ) -> Result<()> {
        let definition = self.cipher.seal_json(definition)?;
        self.write(Durability::Synced, |db| {
            let sql = "INSERT INTO revisions
                       SELECT key, (SELECT coalesce(max(revision), 0) + 1 FROM revisions WHERE deployment = ?1),
                              revision, blueprint_id, ?2, ?3, ?4 FROM deployments WHERE key = ?1";
            execute(db, sql, params![deployment.key, execution_id, definition, Time::now()])?;
            let sql = "UPDATE deployments SET is_off_revision = FALSE,
                       revision = (SELECT max(revision) FROM revisions WHERE deployment = ?1) WHERE key = ?1";
            execute(db, sql, [deployment.key]).map(drop)
        })
    }

    pub fn revisions(&self, deployment: DeploymentKey) -> Result<Vec<Revision>> {
        let sql = "SELECT revision, parent, blueprint_id, execution_id, created_at
                   FROM revisions WHERE deployment = ?1 ORDER BY revision";
        self.rows(sql, [deployment], |row| {
            Ok(Revision {
                number: row.get(0)?,
                parent: row.get(1)?,
                blueprint_id: row.get(2)?,
                execution_id: row.get(3)?,
                created_at: row.get::<_, Time>(4)?.0,
            })
        })
    }

    pub fn revision_definition<D: DeserializeOwned>(
        &self,
        deployment: DeploymentKey,
        number: u32,
    ) -> Result<Option<D>> {
        let sql = "SELECT definition FROM revisions WHERE deployment = ?1 AND revision = ?2";
        self.row(sql, params![deployment, number], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn position(&self, deployment: DeploymentKey) -> Result<Position> {
        let sql = "SELECT revision, is_off_revision FROM deployments WHERE key = ?1";
        let position =
            self.row(sql, [deployment], |row| Ok(Position { revision: row.get(0)?, is_off: row.get(1)? }));
        position.map(Option::unwrap_or_default)
    }

    pub fn set_position(
        &self,
        deployment: DeploymentKey,
        Position { revision, is_off }: Position,
    ) -> Result<()> {
        let sql = "UPDATE deployments SET revision = ?2, is_off_revision = ?3 WHERE key = ?1";
        self.write(Durability::Synced, |db| execute(db, sql, params![deployment, revision, is_off]).map(drop))
    }
}
