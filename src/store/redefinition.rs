//! Gives a deployment another blueprint, topology and set of instances.

use rusqlite::{Connection, params};
use serde::Serialize;

use super::columns::{Json, Name, Time};
use super::deployments::ADD_DEPENDENCY;
use super::executions::SET_SPEC;
use super::schedules::DELETE_SCHEDULE;
use super::{BlueprintDetails, Durability, Schedule, StateEdits, Store, StoredDeployment, execute};
use crate::blueprint::Topology;
use crate::model::{DeploymentKey, Instance, Result};

/// This is a deployment's new definition. It is stored at once with what the execution needs to go on.
pub struct Redefinition<'a, R> {
    pub stored: &'a StoredDeployment,
    /// Stored again if it has been deleted, or was never uploaded.
    pub blueprint: &'a BlueprintDetails,
    pub topology: &'a Topology,
    pub instances: &'a [Instance],
    pub records: &'a [(&'a str, &'a serde_json::Value)],
    /// These come with records of their own, which take the place of those in `records`.
    pub state_edits: &'a StateEdits,
    pub providers: &'a [DeploymentKey],
    /// Each name comes with the schedule to store under it, or None to delete it.
    pub schedules: &'a [(String, Option<Schedule>)],
    pub execution_id: &'a str,
    pub spec: &'a R,
}

impl Store {
    pub fn redefine(&self, new: &Redefinition<'_, impl Serialize>) -> Result<()> {
        let StoredDeployment { key, blueprint_id, details, .. } = new.stored;
        let (sealed_details, plan) = (self.cipher.seal_json(details)?, self.cipher.seal_json(new.topology)?);
        let (blueprint, spec) = (self.cipher.seal_json(new.blueprint)?, self.cipher.seal_json(new.spec)?);
        let secrets = self.secrets_in(*key, new.state_edits)?;
        self.write(Durability::Synced, |db| {
            let sql = "INSERT OR IGNORE INTO blueprints VALUES (?1, ?2, ?3, ?4)";
            execute(db, sql, params![blueprint_id, details.archive, blueprint, Time::now()])?;
            let sql = "UPDATE deployments SET blueprint_id = ?2, details = ?3, plan = ?4 WHERE key = ?1";
            execute(db, sql, params![key, blueprint_id, sealed_details, plan])?;
            put_instances(db, *key, new.instances)?;
            for (instance, record) in new.records {
                let sql = "UPDATE instances SET record = ?3 WHERE deployment = ?1 AND id = ?2";
                execute(db, sql, params![key, instance, self.cipher.seal_json(record)?])?;
            }
            self.insert_edits(db, *key, new.instances, new.execution_id, new.state_edits, &secrets)?;
            new.providers
                .iter()
                .try_for_each(|provider| execute(db, ADD_DEPENDENCY, [provider, key]).map(drop))?;
            for (name, schedule) in new.schedules {
                execute(db, DELETE_SCHEDULE, params![key, name])?;
                schedule
                    .iter()
                    .try_for_each(|schedule| self.insert_schedule(db, *key, schedule).map(drop))?;
            }
            execute(db, SET_SPEC, params![new.execution_id, spec]).map(drop)
        })
    }

    /// The records and state history stay. `topology` and `rest` are what is left without the instances.
    pub fn forget_instances(
        &self,
        deployment: DeploymentKey,
        gone: &[Instance],
        topology: &Topology,
        rest: &[Instance],
    ) -> Result<()> {
        let topology = self.cipher.seal_json(topology)?;
        self.write(Durability::Synced, |db| {
            for instance in gone {
                let sql =
                    "INSERT OR REPLACE INTO removed_instances SELECT deployment, id, record FROM instances
                           WHERE deployment = ?1 AND id = ?2 AND record IS NOT NULL";
                execute(db, sql, params![deployment, instance.id])?;
                execute(
                    db,
                    "DELETE FROM instances WHERE deployment = ?1 AND id = ?2",
                    params![deployment, instance.id],
                )?;
            }
            execute(db, "UPDATE deployments SET plan = ?2 WHERE key = ?1", params![deployment, topology])?;
            put_instances(db, deployment, rest)
        })
    }
}

/// One that is there keeps its state and its record, also under another node.
pub(super) fn put_instances(
    db: &Connection,
    deployment: DeploymentKey,
    instances: &[Instance],
) -> Result<()> {
    let sql = "INSERT INTO instances VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, ?8, NULL, NULL)
               ON CONFLICT DO UPDATE SET node_id = ?3, position = ?4, groups = ?5, links = ?7, is_removed = ?8";
    instances.iter().try_for_each(
        |Instance { id, node_id, index, groups, state, links, is_removed, .. }| {
            let values = params![
                deployment,
                id,
                node_id,
                *index as i64,
                Json(groups),
                Name(state),
                Json(links),
                is_removed
            ];
            execute(db, sql, values).map(drop)
        },
    )
}
