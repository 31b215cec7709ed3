//! Which instance uses which state in a backend.

use rusqlite::{OptionalExtension, params};

use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Result, StateClaim};

impl Store {
    pub fn claim_of(&self, deployment: DeploymentKey, instance: &str) -> Result<Option<BlobId>> {
        let sql =
            "SELECT state_place FROM instances WHERE deployment = ?1 AND id = ?2 AND state_place IS NOT NULL";
        self.row(sql, params![deployment, instance], |row| Ok(row.get(0)?))
    }

    /// Returns the deployment and the node that have claimed `place`.
    pub fn holder_of(&self, place: &BlobId) -> Result<Option<(String, String)>> {
        let sql = "SELECT d.id, i.node_id FROM instances i JOIN deployments d ON d.key = i.deployment WHERE state_place = ?1";
        self.row(sql, [place], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Makes `claim` the instance's only claim. If another has it, returns that one's deployment and node instead.
    pub fn claim_state(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        claim: Option<&StateClaim>,
    ) -> Result<Option<(String, String)>> {
        self.write(Durability::Buffered, |db| {
            let sql = "SELECT d.id, i.node_id FROM instances i JOIN deployments d ON d.key = i.deployment
                       WHERE state_place IN (?3, ?4) AND (i.deployment != ?1 OR i.id != ?2)";
            let (place, partial) = claim.map(|claim| (&claim.place, &claim.partial)).unzip();
            let values = params![deployment, instance, place, partial];
            let holder = db.query_row(sql, values, |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            if holder.is_none() {
                execute(
                    db,
                    "UPDATE instances SET state_place = ?3 WHERE deployment = ?1 AND id = ?2",
                    &values[..3],
                )?;
            }
            Ok(holder)
        })
    }
}
