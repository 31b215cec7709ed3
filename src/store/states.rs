//! Every version of each instance's engine state. Versions are only ever added.

use rusqlite::params;

use super::columns::Time;
use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Instance, Result, StateVersion};

pub struct LatestState {
    pub blob: BlobId,
    pub resources: usize,
}

impl Store {
    pub fn add_state(
        &self,
        deployment: DeploymentKey,
        instance: &Instance,
        execution_id: &str,
        state: &StateVersion<'_>,
    ) -> Result<()> {
        let blob = self.seal_blob(state.content)?;
        let sql = "INSERT INTO states
                   SELECT ?1, ?2, coalesce(max(version), 0) + 1, ?3, ?4, ?5, ?6, ?7, ?8, ?9
                   FROM states WHERE deployment = ?1 AND instance = ?2";
        let values = params![
            deployment,
            instance.id,
            instance.node_id,
            blob.id,
            state.lineage,
            state.serial.cast_signed(),
            state.resources as i64,
            execution_id,
            Time::now()
        ];
        self.write(Durability::Synced, |db| {
            blob.insert(db)?;
            execute(db, sql, values).map(drop)
        })
    }

    pub fn latest_state(&self, deployment: DeploymentKey, instance: &str) -> Result<Option<LatestState>> {
        let sql = "SELECT blob, resources FROM states WHERE deployment = ?1 AND instance = ?2
                   ORDER BY version DESC LIMIT 1";
        self.row(sql, params![deployment, instance], |row| {
            Ok(LatestState { blob: row.get(0)?, resources: row.get::<_, u32>(1)? as usize })
        })
    }

    pub fn resource_count(&self, deployment: DeploymentKey, instance: &str) -> Result<usize> {
        Ok(self.latest_state(deployment, instance)?.map_or(0, |state| state.resources))
    }
}
