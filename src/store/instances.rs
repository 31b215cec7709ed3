//! Node instances: their states, runtime properties and plugin records.

use std::collections::hash_map::{Entry, HashMap};

use rusqlite::{Connection, OptionalExtension, params};

use super::cipher::read_json;
use super::columns::{Json, Name};
use super::{Durability, Store, execute};
use crate::model::{BlobId, Data, DeploymentKey, Event, Instance, InstanceState, Map, Result, Value};

const SELECT_PROPERTY: &str =
    "SELECT value FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 AND name = ?3";

/// None stands for an unknown value, which removes its key.
type SealedProperty<'a> = (&'a str, Option<Vec<u8>>);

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

    pub fn replace_runtime_properties(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        properties: &Map,
    ) -> Result<()> {
        let sealed = self.seal_each(properties)?;
        self.write(Durability::Synced, |db| {
            let sql = "DELETE FROM runtime_properties WHERE deployment = ?1 AND instance = ?2";
            execute(db, sql, params![deployment, instance])?;
            set_runtime_properties(db, deployment, instance, &sealed)
        })
    }

    /// Reads those of `names` that are there, and stores what `edit` makes of them, in one transaction.
    pub fn edit_runtime_properties(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        names: &[&str],
        edit: impl FnOnce(&mut Map),
    ) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            let (mut read, mut properties) = (db.prepare_cached(SELECT_PROPERTY)?, Map::new());
            for name in names {
                if let Some(sealed) =
                    read.query_row(params![deployment, instance, name], |row| row.get(0)).optional()?
                {
                    properties.insert(*name, self.cipher.open_json::<Value>(sealed)?);
                }
            }
            edit(&mut properties);
            let each = names
                .iter()
                .map(|name| (*name, properties.get(name).cloned().unwrap_or_else(Value::unknown)));
            set_runtime_properties(db, deployment, instance, &self.seal_each(&each.collect())?)
        })
    }

    pub(super) fn seal_each<'a>(&self, properties: &'a Map) -> Result<Vec<SealedProperty<'a>>> {
        let seal =
            |value: &Value| (value.data != Data::Unknown).then(|| self.cipher.seal_json(value)).transpose();
        properties.iter().map(|(name, value)| Ok((name.text.as_str(), seal(value)?))).collect()
    }

    pub fn runtime_property(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        self.row(SELECT_PROPERTY, params![deployment, instance, name], |row| {
            self.cipher.open_json(row.get(0)?)
        })
    }

    pub fn runtime_properties(&self, deployment: DeploymentKey, instance: &str) -> Result<Map> {
        let sql = "SELECT name, value FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 ORDER BY rowid";
        let entries: Vec<(String, Vec<u8>)> =
            self.rows(sql, params![deployment, instance], |row| Ok((row.get(0)?, row.get(1)?)))?;
        // A Module has its state under two names, which can share their memory.
        let mut opened: HashMap<BlobId, Value> = HashMap::new();
        let mut open = |sealed: Vec<u8>| -> Result<Value> {
            let json = self.cipher.open(&sealed)?;
            Ok(match opened.entry(BlobId::of(&json)) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(read_json(&json)?).clone(),
            })
        };
        entries.into_iter().map(|(name, sealed)| Ok((name, open(sealed)?))).collect()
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

pub(super) fn set_runtime_properties(
    db: &Connection,
    deployment: DeploymentKey,
    instance: &str,
    sealed: &[SealedProperty],
) -> Result<()> {
    let set = "INSERT INTO runtime_properties VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET value = ?4";
    let remove = "DELETE FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 AND name = ?3";
    sealed.iter().try_for_each(|(name, value)| match value {
        Some(value) => execute(db, set, params![deployment, instance, name, value]).map(drop),
        None => execute(db, remove, params![deployment, instance, name]).map(drop),
    })
}
