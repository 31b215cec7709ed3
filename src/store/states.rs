//! The versions of each instance's engine state.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::blobs::SealedBlob;
use super::columns::Time;
use super::{Durability, Store, blobs, execute};
use crate::model::{BlobId, DeploymentKey, Instance, Origin, Result, Secrets, StateVersion};

const SELECT: &str = "SELECT version, blob, lineage, serial, resources, execution_id, created_at, is_late
                      FROM states WHERE deployment = ?1 AND instance = ?2";
const INSERT: &str = "INSERT INTO states VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, FALSE, ?10, ?11, ?12)";
/// Of an instance's newest versions. Those that an apply ended with are kept besides.
const KEPT: u32 = 50;
pub(super) const MARK_APPLIED: &str = "UPDATE states SET applied = ?3 WHERE deployment = ?1 AND instance = ?2
                   AND version = (SELECT max(version) FROM states WHERE deployment = ?1 AND instance = ?2 AND NOT is_late)";
const SET_COUNT: &str = "UPDATE instances SET resources = ?3 WHERE deployment = ?1 AND id = ?2";

/// This describes one version of an instance's engine state. The file itself is in `blob`.
pub struct StoredState {
    pub version: u32,
    pub blob: BlobId,
    pub lineage: String,
    pub serial: u64,
    pub resources: usize,
    pub execution_id: String,
    pub created_at: Timestamp,
    /// Whether it came from a worker that had been given up. Such a version is never the current one.
    pub is_late: bool,
}

/// This is a version of an engine state that is about to be stored.
pub struct NewState<'a> {
    pub deployment: DeploymentKey,
    pub instance: &'a Instance,
    pub execution_id: &'a str,
    pub state: &'a StateVersion<'a>,
    /// These secrets went into the module. They are kept so that this version can be shown masked later.
    pub secrets: &'a Secrets,
    /// Whether it takes the place of the latest version, instead of following it.
    pub replaces_latest: bool,
}

/// This is a state from a worker that had been given up. It is kept, but does not become the current one.
pub struct LateState<'a> {
    pub deployment: DeploymentKey,
    pub origin: &'a Origin,
    pub execution_id: &'a str,
    pub state: &'a StateVersion<'a>,
    pub secrets: &'a Secrets,
}

impl Store {
    pub fn add_state(&self, new: &NewState<'_>) -> Result<()> {
        let blob = self.seal_blob(new.state.content)?;
        self.write(Durability::Synced, |db| self.insert_state(db, new, &blob))
    }

    pub(super) fn insert_state(
        &self,
        db: &Connection,
        new: &NewState<'_>,
        blob: &SealedBlob<'_>,
    ) -> Result<()> {
        let NewState { deployment, instance, execution_id, state, .. } = new;
        let secrets = self.cipher.seal_json(new.secrets)?;
        let (highest, current) = versions(db, *deployment, &instance.id)?;
        let version = if new.replaces_latest && current > 0 { current } else { highest + 1 };
        let dropped = drop_versions(db, *deployment, &instance.id, version, KEPT)?;
        blob.insert(db)?;
        execute(db, SET_COUNT, params![deployment, instance.id, None::<i64>])?;
        let (serial, resources) = (state.serial.cast_signed(), state.resources as i64);
        execute(
            db,
            INSERT,
            params![
                deployment,
                instance.id,
                version,
                instance.node_id,
                blob.id,
                state.lineage,
                serial,
                resources,
                secrets,
                execution_id,
                Time::now(),
                false
            ],
        )?;
        dropped.iter().try_for_each(|blob| blobs::delete_if_unused(db, blob))
    }

    /// Returns its version. It is never pruned.
    pub fn add_late_state(
        &self,
        LateState { deployment, origin, execution_id, state, secrets }: &LateState<'_>,
    ) -> Result<u32> {
        let (blob, secrets) = (self.seal_blob(state.content)?, self.cipher.seal_json(secrets)?);
        let (Origin { instance_id, node_id, .. }, serial, resources) =
            (origin, state.serial.cast_signed(), state.resources as i64);
        self.write(Durability::Synced, |db| {
            let version = versions(db, *deployment, instance_id)?.0 + 1;
            blob.insert(db)?;
            let (lineage, now) = (state.lineage, Time::now());
            let values = params![
                deployment,
                instance_id,
                version,
                node_id,
                blob.id,
                lineage,
                serial,
                resources,
                secrets,
                execution_id,
                now,
                true
            ];
            execute(db, INSERT, values).map(|_| version)
        })
    }

    pub fn mark_latest_state_applied(&self, deployment: DeploymentKey, instance: &str) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            execute(db, MARK_APPLIED, params![deployment, instance, Time::now()]).map(drop)
        })
    }

    pub fn latest_state(&self, deployment: DeploymentKey, instance: &str) -> Result<Option<StoredState>> {
        self.row(
            &format!("{SELECT} AND NOT is_late ORDER BY version DESC LIMIT 1"),
            params![deployment, instance],
            read_state,
        )
    }

    pub fn latest_applied_state(
        &self,
        deployment: DeploymentKey,
        instance: &str,
    ) -> Result<Option<StoredState>> {
        let sql = format!("{SELECT} AND applied ORDER BY version DESC LIMIT 1");
        self.row(&sql, params![deployment, instance], read_state)
    }

    pub fn states(&self, deployment: DeploymentKey, instance: &str) -> Result<Vec<StoredState>> {
        self.rows(&format!("{SELECT} ORDER BY version"), params![deployment, instance], read_state)
    }

    pub fn state_secrets(&self, deployment: DeploymentKey, instance: &str, version: u32) -> Result<Secrets> {
        let sql = "SELECT secrets FROM states WHERE deployment = ?1 AND instance = ?2 AND version = ?3";
        Ok(self
            .row(sql, params![deployment, instance, version], |row| self.cipher.open_json(row.get(0)?))?
            .unwrap_or_default())
    }

    /// The id and node of each instance that has a state, also in a deleted deployment.
    pub fn instances_with_state(&self, deployment: DeploymentKey) -> Result<Vec<(String, String)>> {
        let sql = "SELECT DISTINCT instance, node_id FROM states WHERE deployment = ?1";
        self.rows(sql, [deployment], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn resource_count(&self, deployment: DeploymentKey, instance: &str) -> Result<usize> {
        let sql =
            "SELECT resources FROM instances WHERE deployment = ?1 AND id = ?2 AND resources IS NOT NULL";
        match self.row(sql, params![deployment, instance], |row| Ok(row.get::<_, u32>(0)?))? {
            Some(count) => Ok(count as usize),
            None => Ok(self.latest_state(deployment, instance)?.map_or(0, |state| state.resources)),
        }
    }

    /// Whether only the number of its resources is stored, so that any stored state is out of date.
    pub fn keeps_no_state(&self, deployment: DeploymentKey, instance: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM instances WHERE deployment = ?1 AND id = ?2 AND resources IS NOT NULL";
        Ok(self.row(sql, params![deployment, instance], |_| Ok(()))?.is_some())
    }

    /// It holds until a state is added.
    pub fn set_resource_count(&self, deployment: DeploymentKey, instance: &str, count: usize) -> Result<()> {
        self.write(Durability::Synced, |db| {
            execute(db, SET_COUNT, params![deployment, instance, count as i64]).map(drop)
        })
    }
}

/// The highest, and the current one. Zero where there is none.
fn versions(db: &Connection, deployment: DeploymentKey, instance: &str) -> Result<(u32, u32)> {
    let sql = "SELECT coalesce(max(version), 0), coalesce(max(version) FILTER (WHERE NOT is_late), 0)
               FROM states WHERE deployment = ?1 AND instance = ?2";
    Ok(db.query_row(sql, params![deployment, instance], |row| Ok((row.get(0)?, row.get(1)?)))?)
}

/// Makes room for `version`, and returns the blobs of what it dropped.
fn drop_versions(
    db: &Connection,
    deployment: DeploymentKey,
    instance: &str,
    version: u32,
    keep: u32,
) -> Result<Vec<BlobId>> {
    let sql = "DELETE FROM states WHERE deployment = ?1 AND instance = ?2
               AND (version = ?3 OR (version <= ?3 - ?4 AND NOT applied AND NOT is_late)) RETURNING blob";
    let mut statement = db.prepare_cached(sql)?;
    Ok(statement
        .query_map(params![deployment, instance, version, keep], |row| row.get(0))?
        .collect::<Result<_, _>>()?)
}

fn read_state(row: &Row) -> Result<StoredState> {
    Ok(StoredState {
        version: row.get(0)?,
        blob: row.get(1)?,
        lineage: row.get(2)?,
        serial: row.get::<_, i64>(3)?.cast_unsigned(),
        resources: row.get::<_, u32>(4)? as usize,
        execution_id: row.get(5)?,
        created_at: row.get::<_, Time>(6)?.0,
        is_late: row.get(7)?,
    })
}
