//! Deployments and their topologies.

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::columns::Time;
use super::redefinition::put_instances;
use super::{Durability, Schedule, Store, blobs, execute, scopes};
use crate::blueprint::Topology;
use crate::model::{BlobId, DeploymentKey, Error, Instance, Result, Scope};

const SELECT: &str =
    "SELECT key, id, blueprint_id, details, created_at FROM deployments WHERE deleted_at IS NULL";

pub(super) const ADD_DEPENDENCY: &str = "INSERT OR IGNORE INTO dependencies VALUES (?1, ?2)";

/// This is a deployment's own row, without its topology or its instances.
#[derive(Clone)]
pub struct StoredDeployment {
    pub key: DeploymentKey,
    pub id: String,
    pub blueprint_id: String,
    pub details: DeploymentDetails,
    pub created_at: Timestamp,
}

/// These are a deployment's settings, and where its files came from.
#[derive(Clone, Serialize, Deserialize)]
pub struct DeploymentDetails {
    /// The blueprint's files. They stay for as long as the deployment does.
    pub archive: BlobId,
    pub display_name: String,
    pub labels: Vec<(String, String)>,
    pub groups: Vec<String>,
    pub visibility: String,
    pub created_by: String,
    #[serde(default)]
    pub updated_at: Option<Timestamp>,
    #[serde(default)]
    pub require_approval: bool,
    /// Whether a plan's author is barred from approving it.
    #[serde(default)]
    pub separate_approver: bool,
    #[serde(default)]
    pub rollback_on_failure: bool,
    /// Whether an input that has its default gets a new blueprint's. An adoption writes its values as defaults.
    #[serde(default)]
    pub follows_defaults: bool,
    /// The user's own, that it was last installed or applied from.
    #[serde(default)]
    pub folder: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Parent>,
}

/// This names the Component that has made a deployment, and manages it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parent {
    pub key: DeploymentKey,
    pub deployment_id: String,
    pub instance_id: String,
    /// The Component's `deployment.id`, to which a suffix may have been added.
    pub asked_id: Option<String>,
    /// The labels that the Component has given it.
    pub labels: Vec<(String, String)>,
}

impl StoredDeployment {
    pub fn label<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.details.labels.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

impl Store {
    /// Gives the deployment a key of its own. Returns false if the id is taken.
    pub fn add_deployment(
        &self,
        StoredDeployment { id, blueprint_id, details, .. }: &StoredDeployment,
        topology: &Topology,
        instances: &[Instance],
        providers: &[DeploymentKey],
        schedules: &[Schedule],
        binding: Option<&Scope>,
    ) -> Result<bool> {
        self.check_deployment(id)?;
        let (sealed_details, topology) = (self.cipher.seal_json(details)?, self.cipher.seal_json(topology)?);
        self.write(Durability::Synced, |db| {
            let sql = "INSERT OR IGNORE INTO deployments (id, blueprint_id, details, plan, created_at)
                       VALUES (?1, ?2, ?3, ?4, ?5)";
            if execute(db, sql, params![id, blueprint_id, sealed_details, topology, Time::now()])? == 0 {
                return Ok(false);
            }
            let key = db.last_insert_rowid();
            execute(db, "INSERT INTO deployment_blobs VALUES (?1, ?2)", params![key, details.archive])?;
            put_instances(db, DeploymentKey(key), instances)?;
            binding.iter().try_for_each(|scope| scopes::bind(db, DeploymentKey(key), scope))?;
            for provider in providers {
                execute(db, ADD_DEPENDENCY, params![provider, key])?;
            }
            for schedule in schedules {
                self.insert_schedule(db, DeploymentKey(key), schedule)?;
            }
            Ok(true)
        })
    }

    pub fn set_details(&self, StoredDeployment { key, details, .. }: &StoredDeployment) -> Result<()> {
        let (sql, details) =
            ("UPDATE deployments SET details = ?2 WHERE key = ?1", self.cipher.seal_json(details)?);
        self.write(Durability::Synced, |db| execute(db, sql, params![key, details]).map(drop))
    }

    pub fn deployment(&self, id: &str) -> Result<Option<StoredDeployment>> {
        self.check_deployment(id)?;
        self.row(&format!("{SELECT} AND id = ?1"), [id], |row| self.read_deployment(row))
    }

    pub fn existing_deployment(&self, id: &str) -> Result<StoredDeployment> {
        let known =
            || -> Result<Vec<String>> { Ok(self.deployments()?.into_iter().map(|known| known.id).collect()) };
        self.deployment(id)?.map_or_else(|| Err(Error::not_found("deployment", id, &known()?)), Ok)
    }

    /// Returns the most recently deleted first.
    pub fn deleted_deployments(&self, id: &str) -> Result<Vec<DeploymentKey>> {
        self.check_deployment(id)?;
        let sql = "SELECT key FROM deployments WHERE id = ?1 AND deleted_at IS NOT NULL ORDER BY key DESC";
        self.rows(sql, [id], |row| Ok(row.get(0)?))
    }

    pub fn add_dependency(&self, consumer: DeploymentKey, provider: DeploymentKey) -> Result<()> {
        self.write(Durability::Buffered, |db| execute(db, ADD_DEPENDENCY, [provider, consumer]).map(drop))
    }

    pub fn remove_dependency(&self, consumer: DeploymentKey, provider: DeploymentKey) -> Result<()> {
        let sql = "DELETE FROM dependencies WHERE provider = ?1 AND consumer = ?2";
        self.write(Durability::Synced, |db| execute(db, sql, [provider, consumer]).map(drop))
    }

    /// The deployments that its Components have made.
    pub fn children(&self, parent: DeploymentKey) -> Result<Vec<StoredDeployment>> {
        let mut all = self.consumers(parent)?;
        all.retain(|own| own.details.parent.as_ref().is_some_and(|own| own.key == parent));
        Ok(all)
    }

    /// Other deployments that use this one.
    pub fn consumers(&self, provider: DeploymentKey) -> Result<Vec<StoredDeployment>> {
        let sql = format!(
            "{SELECT} AND key != ?1 AND key IN (SELECT consumer FROM dependencies WHERE provider = ?1) ORDER BY key"
        );
        self.rows(&sql, [provider], |row| self.read_deployment(row))
    }

    pub fn deployments(&self) -> Result<Vec<StoredDeployment>> {
        self.rows(&format!("{SELECT} AND {} ORDER BY key", self.is_in_reach("key")?), [], |row| {
            self.read_deployment(row)
        })
    }

    pub fn topology(&self, deployment: DeploymentKey) -> Result<Topology> {
        let sql = "SELECT plan FROM deployments WHERE key = ?1 AND deleted_at IS NULL";
        self.row(sql, [deployment], |row| self.cipher.open_json(row.get(0)?))?
            .ok_or_else(|| Error::new("the deployment has just been deleted"))
    }

    /// The deployment's state history stays, and so do its executions unless `with_logs` is set.
    pub fn delete_deployment(&self, key: DeploymentKey, with_logs: bool) -> Result<()> {
        self.write(Durability::Synced, |db| {
            let sql = "UPDATE deployments SET deleted_at = ?2, plan = NULL WHERE key = ?1";
            execute(db, sql, params![key, Time::now()])?;
            for table in [
                "instances",
                "removed_instances",
                "deployment_blobs",
                "drift_reports",
                "drift_verdicts",
                "schedules",
                "plans",
                "revisions",
                "transfers",
                "triggers",
                "dispatches",
                "bound_deployments",
            ] {
                execute(db, &format!("DELETE FROM {table} WHERE deployment = ?1"), [key])?;
            }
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
