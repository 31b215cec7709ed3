//! Node instances: their states and plugin records.

use rusqlite::params;

use super::columns::{Json, Name};
use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, Event, Instance, InstanceState, Result};

impl Store {
    pub fn instances(&self, deployment: DeploymentKey) -> Result<Vec<Instance>> {
        let sql = "SELECT id, node_id, state, links, position, groups,
                          coalesce(resources, (SELECT resources FROM states WHERE deployment = ?1 AND instance = instances.id AND NOT is_late
                                    ORDER BY version DESC LIMIT 1), 0), is_removed
                   FROM instances WHERE deployment = ?1 ORDER BY rowid";
        self.rows(sql, [deployment], |row| {
            Ok(Instance {
                id: row.get(0)?,
                node_id: row.get(1)?,
                state: row.get::<_, Name<_>>(2)?.0,
                links: row.get::<_, Json<_>>(3)?.0,
                index: row.get::<_, u32>(4)? as usize,
                resources: row.get::<_, u32>(6)? as usize,
                is_removed: row.get(7)?,
                groups: row.get::<_, Json<_>>(5)?.0,
            })
        })
    }

    /// Returns the deployment's id.
    pub fn deployment_with_instance(&self, instance: &str) -> Result<Option<String>> {
        let sql =
            "SELECT id FROM deployments WHERE key = (SELECT min(deployment) FROM instances WHERE id = ?1)";
        self.row(sql, [instance], |row| Ok(row.get(0)?))
    }

    /// The state and the event that tells of it land together.
    pub fn set_instance_state(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        state: InstanceState,
        execution_id: &str,
        event: &Event,
    ) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            let sql = "UPDATE instances SET state = ?3 WHERE deployment = ?1 AND id = ?2";
            execute(db, sql, params![deployment, instance, Name(state)])?;
            self.insert_event(db, execution_id, event)
        })
    }

    /// Stores a state that a user declares, outside any execution.
    pub fn declare_instance_state(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        state: InstanceState,
    ) -> Result<()> {
        let sql = "UPDATE instances SET state = ?3 WHERE deployment = ?1 AND id = ?2";
        self.write(Durability::Synced, |db| {
            execute(db, sql, params![deployment, instance, Name(state)]).map(drop)
        })
    }

    pub fn record(&self, deployment: DeploymentKey, instance: &str) -> Result<Option<serde_json::Value>> {
        let sql = "SELECT record FROM instances WHERE deployment = ?1 AND id = ?2 AND record IS NOT NULL
                   UNION ALL SELECT record FROM removed_instances WHERE deployment = ?1 AND id = ?2";
        self.row(sql, params![deployment, instance], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn set_record(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        record: &serde_json::Value,
    ) -> Result<()> {
        let record = self.cipher.seal_json(record)?;
        let sql = "UPDATE instances SET record = ?3 WHERE deployment = ?1 AND id = ?2";
        self.write(Durability::Synced, |db| execute(db, sql, params![deployment, instance, record]).map(drop))
    }
}
