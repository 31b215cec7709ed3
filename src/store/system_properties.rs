//! What the latest checks said of each instance, and what the executor has noted of it.

use rusqlite::params;

use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, Map, Result, Value};

impl Store {
    /// Each entry is an instance, a name and a value.
    pub fn set_system_properties(
        &self,
        deployment: DeploymentKey,
        entries: &[(&str, &str, Value)],
    ) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            entries.iter().try_for_each(|(instance, name, value)| {
                let sql = "INSERT OR REPLACE INTO system_properties VALUES (?1, ?2, ?3, ?4)";
                execute(db, sql, params![deployment, instance, name, self.cipher.seal_json(value)?]).map(drop)
            })
        })
    }

    pub fn system_property(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        let sql = "SELECT value FROM system_properties WHERE deployment = ?1 AND instance = ?2 AND name = ?3";
        self.row(sql, params![deployment, instance, name], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn instances_with_system_property(
        &self,
        deployment: DeploymentKey,
        name: &str,
    ) -> Result<Vec<String>> {
        let sql = "SELECT instance FROM system_properties WHERE deployment = ?1 AND name = ?2";
        self.rows(sql, params![deployment, name], |row| Ok(row.get(0)?))
    }

    pub fn system_properties(&self, deployment: DeploymentKey, instance: &str) -> Result<Map> {
        let sql = "SELECT name, value FROM system_properties WHERE deployment = ?1 AND instance = ?2";
        let entries: Vec<(String, Value)> = self.rows(sql, params![deployment, instance], |row| {
            Ok((row.get(0)?, self.cipher.open_json(row.get(1)?)?))
        })?;
        Ok(entries.into_iter().collect())
    }
}
