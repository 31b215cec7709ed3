//! What a deployment was made of after each successful change.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::columns::{Json, Time};
use super::{Durability, Store, StoredDeployment, execute};
use crate::model::{Context, DeploymentKey, Provenance, Result};

/// A revision is the numbered record of a successful change, to which a rollback can return.
pub struct Revision {
    pub number: u32,
    /// The one that was in force before it.
    pub parent: Option<u32>,
    pub blueprint_id: String,
    pub execution_id: String,
    pub created_at: Timestamp,
    pub provenance: Option<Provenance>,
}

/// A position says where a deployment is among its revisions.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Position {
    /// This is the revision that the deployment was last taken to.
    pub revision: Option<u32>,
    pub status: RevisionStatus,
}

/// This says what has happened since a deployment was taken to its revision.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum RevisionStatus {
    #[default]
    Current,
    /// A change has begun that has made no revision: it is running, has failed, or was only for a part.
    Changed,
    /// A change has failed, and it is undone or has changed nothing.
    Restored,
    /// A rollback to this revision has begun, and has not finished.
    RollingBackTo(u32),
}

impl Position {
    /// The revision that the deployment is at, unless it is part of the way to somewhere else.
    pub fn current(self) -> Option<u32> {
        self.revision.filter(|_| matches!(self.status, RevisionStatus::Current | RevisionStatus::Restored))
    }
}

/// The column `is_off_revision` holds a status as a number. A negative one is the goal of a rollback.
impl RevisionStatus {
    fn from_column(number: i64) -> Result<Self> {
        match number {
            0 => Ok(Self::Current),
            1 => Ok(Self::Changed),
            2 => Ok(Self::Restored),
            _ => u32::try_from(number.saturating_neg())
                .map(Self::RollingBackTo)
                .context(|| format!("the deployment has the unknown revision status {number}")),
        }
    }

    fn to_column(self) -> i64 {
        match self {
            Self::Current => 0,
            Self::Changed => 1,
            Self::Restored => 2,
            Self::RollingBackTo(goal) => -i64::from(goal),
        }
    }
}

impl Store {
    /// The new revision becomes the one in force.
    pub fn add_revision(
        &self,
        deployment: &StoredDeployment,
        execution_id: &str,
        definition: &impl Serialize,
        provenance: Option<&Provenance>,
    ) -> Result<()> {
        let definition = self.cipher.seal_json(definition)?;
        self.write(Durability::Synced, |db| {
            let sql = "INSERT INTO revisions
                       SELECT key, (SELECT coalesce(max(revision), 0) + 1 FROM revisions WHERE deployment = ?1),
                              revision, blueprint_id, ?2, ?3, ?4, ?5 FROM deployments WHERE key = ?1";
            execute(db, sql, params![deployment.key, execution_id, definition, Time::now(), Json(provenance)])?;
            let sql = "UPDATE deployments SET is_off_revision = FALSE,
                       revision = (SELECT max(revision) FROM revisions WHERE deployment = ?1) WHERE key = ?1";
            execute(db, sql, [deployment.key]).map(drop)
        })
    }

    pub fn revisions(&self, deployment: DeploymentKey) -> Result<Vec<Revision>> {
        let sql = "SELECT revision, parent, blueprint_id, execution_id, created_at, provenance
                   FROM revisions WHERE deployment = ?1 ORDER BY revision";
        self.rows(sql, [deployment], |row| {
            Ok(Revision {
                number: row.get(0)?,
                parent: row.get(1)?,
                blueprint_id: row.get(2)?,
                execution_id: row.get(3)?,
                created_at: row.get::<_, Time>(4)?.0,
                provenance: row.get::<_, Json<_>>(5)?.0,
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
        let read = |row: &Row| {
            Ok(Position { revision: row.get(0)?, status: RevisionStatus::from_column(row.get(1)?)? })
        };
        self.row(sql, [deployment], read).map(Option::unwrap_or_default)
    }

    pub fn set_position(&self, deployment: DeploymentKey, position: Position) -> Result<()> {
        self.write(Durability::Synced, |db| put_position(db, deployment, position))
    }
}

pub(super) fn put_position(db: &Connection, deployment: DeploymentKey, position: Position) -> Result<()> {
    let sql = "UPDATE deployments SET revision = ?2, is_off_revision = ?3 WHERE key = ?1";
    execute(db, sql, params![deployment, position.revision, position.status.to_column()]).map(drop)
}
