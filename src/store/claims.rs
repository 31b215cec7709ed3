//! Which instance uses which state in a backend.

use rusqlite::{OptionalExtension, params};

use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Result};

impl Store {
    /// Makes `place` the instance's only claim. If another has it, returns that one's deployment and node instead.
    pub fn claim_state(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        place: Option<&BlobId>,
    ) -> Result<Option<(String, String)>> {
        self.write(Durability::Buffered, |db| {
            let sql = "SELECT d.id, i.node_id FROM instances i JOIN deployments d ON d.key = i.deployment
                       WHERE state_place = ?3 AND (i.deployment != ?1 OR i.id != ?2)";
            let values = params![deployment, instance, place];
            let holder = db.query_row(sql, values, |row| Ok((row.get(0)?, row.get(1)?))).optional()?;
            if holder.is_none() {
                execute(
                    db,
                    "UPDATE instances SET state_place = ?3 WHERE deployment = ?1 AND id = ?2",
                    values,
                )?;
            }
            Ok(holder)
        })
    }
}
