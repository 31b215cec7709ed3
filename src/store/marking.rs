//! Which variables are sensitive, and rewriting what a deployment has stored once more of it is known to be confidential.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cipher::read_json;
use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Result};

const SET_UNMARKED: &str = "INSERT OR IGNORE INTO unmarked_deployments (deployment) VALUES (?1)";

/// This names an encrypted column that holds values or messages.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Topology,
    DeploymentDetails,
    RevisionDefinition,
    PlanSpec,
    PlanDetails,
    ExecutionSpec,
    ExecutionParameters,
    /// The same, of the execution with this id.
    ParametersOf(&'a str),
    ExecutionError,
    Event,
    Schedule,
    Trigger,
    DriftReport,
    SystemProperty,
    StateSecrets,
    /// The fields are an instance and the property's name.
    RuntimeProperty(&'a str, &'a str),
}

impl Store {
    /// Notes what reading `source` has found. Anything new makes the deployment unmarked.
    pub fn note_source(
        &self,
        deployment: DeploymentKey,
        node_id: &str,
        source: Option<&BlobId>,
        names: &[String],
    ) -> Result<()> {
        if names.is_empty() && source.is_none() {
            return Ok(());
        }
        self.write(Durability::Buffered, |db| {
            let mut added = 0;
            for name in names {
                let sql = "INSERT OR IGNORE INTO sensitive_variables (deployment, node_id, name) VALUES (?1, ?2, ?3)";
                added += execute(db, sql, params![deployment, node_id, name])?;
            }
            if let Some(BlobId(source)) = source {
                let sql = "INSERT OR IGNORE INTO read_sources (deployment, node_id, source) VALUES (?1, ?2, ?3)";
                added += execute(db, sql, params![deployment, node_id, source])?;
            }
            if added > 0 { execute(db, SET_UNMARKED, [deployment]).map(drop) } else { Ok(()) }
        })
    }

    pub fn set_unmarked(&self, deployment: DeploymentKey) -> Result<()> {
        self.write(Durability::Buffered, |db| execute(db, SET_UNMARKED, [deployment]).map(drop))
    }

    /// Returns pairs of a node and a source whose sensitive variables are known.
    pub fn read_sources(&self, deployment: DeploymentKey) -> Result<Vec<(String, BlobId)>> {
        let sql = "SELECT node_id, source FROM read_sources WHERE deployment = ?1";
        self.rows(sql, [deployment], |row| Ok((row.get(0)?, BlobId(row.get(1)?))))
    }

    /// Returns pairs of a node and a variable's name.
    pub fn sensitive_variables(&self, deployment: DeploymentKey) -> Result<Vec<(String, String)>> {
        let sql = "SELECT node_id, name FROM sensitive_variables WHERE deployment = ?1";
        self.rows(sql, [deployment], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Gathers the sensitive variables of all deployments whose latest blueprint is this one.
    pub fn sensitive_variables_of_blueprint(&self, id: &str) -> Result<Vec<(String, String)>> {
        let sql =
            "SELECT DISTINCT node_id, name FROM sensitive_variables JOIN deployments ON key = deployment
                   WHERE blueprint_id = ?1";
        self.rows(sql, [id], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Returns each deployment's key, with its id unless it has been deleted.
    pub fn unmarked_deployments(&self) -> Result<Vec<(DeploymentKey, Option<String>)>> {
        let sql = "SELECT key, iif(deleted_at IS NULL, id, NULL) FROM unmarked_deployments JOIN deployments ON key = deployment";
        self.rows(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// It stays unmarked while an execution other than `own` is under way, which may store more.
    pub fn set_marked(&self, deployment: DeploymentKey, own: Option<&str>) -> Result<()> {
        let sql = "DELETE FROM unmarked_deployments WHERE deployment = ?1
                   AND NOT EXISTS (SELECT * FROM executions WHERE deployment = ?1 AND ended_at IS NULL AND id IS NOT ?2)";
        self.write(Durability::Synced, |db| execute(db, sql, params![deployment, own]).map(drop))
    }

    pub fn runtime_property_names(&self, deployment: DeploymentKey) -> Result<Vec<(String, String)>> {
        let sql = "SELECT instance, name FROM runtime_properties WHERE deployment = ?1";
        self.rows(sql, [deployment], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Stores what `edit` makes of each of the deployment's rows. No lock is held meanwhile, so a row that somebody
    /// else has written since is left as it is. So is a damaged one, which nobody can be shown either.
    pub fn rewrite<T: Serialize + DeserializeOwned>(
        &self,
        deployment: DeploymentKey,
        column: Column,
        mut edit: impl FnMut(&mut T),
    ) -> Result<()> {
        let (table, name) = column.names();
        let rows: Vec<i64> = match column {
            Column::RuntimeProperty(instance, property) => {
                let sql = "SELECT rowid FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 AND name = ?3";
                self.rows(sql, params![deployment, instance, property], |row| Ok(row.get(0)?))
            }
            Column::ParametersOf(id) => {
                self.rows("SELECT rowid FROM executions WHERE id = ?1", [id], |row| Ok(row.get(0)?))
            }
            _ => {
                let owned = match column {
                    Column::Topology | Column::DeploymentDetails => "key = ?1",
                    Column::Event => "execution IN (SELECT id FROM executions WHERE deployment = ?1)",
                    _ => "deployment = ?1",
                };
                self.rows(&format!("SELECT rowid FROM {table} WHERE {owned}"), [deployment], |row| {
                    Ok(row.get(0)?)
                })
            }
        }?;
        let (select, mut changed) = (format!("SELECT {name} FROM {table} WHERE rowid = ?1"), Vec::new());
        for id in rows {
            let sealed: Option<Vec<u8>> = self.row(&select, [id], |row| Ok(row.get(0)?))?.flatten();
            let Some((before, sealed)) =
                sealed.and_then(|sealed| Some((self.cipher.open(&sealed).ok()?, sealed)))
            else {
                continue;
            };
            let Ok(mut content) = read_json::<T>(&before) else { continue };
            edit(&mut content);
            if !serde_json::to_vec(&content).is_ok_and(|after| after == before) {
                changed.push((id, sealed, self.cipher.seal_json(&content)?));
            }
        }
        if changed.is_empty() {
            return Ok(());
        }
        let update = format!("UPDATE {table} SET {name} = ?3 WHERE rowid = ?1 AND {name} = ?2");
        self.write(Durability::Buffered, |db| {
            changed
                .iter()
                .try_for_each(|(id, old, new)| execute(db, &update, params![id, old, new]).map(drop))
        })
    }
}

impl Column<'_> {
    /// Returns the names of the table and of the column.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Topology => ("deployments", "plan"),
            Self::DeploymentDetails => ("deployments", "details"),
            Self::RevisionDefinition => ("revisions", "definition"),
            Self::PlanSpec => ("plans", "recipe"),
            Self::PlanDetails => ("plans", "details"),
            Self::ExecutionSpec => ("executions", "recipe"),
            Self::ExecutionParameters | Self::ParametersOf(_) => ("executions", "parameters"),
            Self::ExecutionError => ("executions", "error"),
            Self::Event => ("events", "event"),
            Self::Schedule => ("schedules", "details"),
            Self::Trigger => ("triggers", "details"),
            Self::DriftReport => ("drift_reports", "report"),
            Self::SystemProperty => ("system_properties", "value"),
            Self::StateSecrets => ("states", "secrets"),
            Self::RuntimeProperty(..) => ("runtime_properties", "value"),
        }
    }
}
