//! Archives and state files, stored once by the hash of their content.

use rusqlite::{Connection, params};

use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Error, Result};

const KEEP: &str = "INSERT OR IGNORE INTO deployment_blobs VALUES (?1, ?2)";

/// Made before the transaction that inserts it, so that no other writer waits for the encryption.
pub(super) struct SealedBlob {
    pub id: BlobId,
    sealed: Vec<u8>,
}

impl SealedBlob {
    pub fn insert(&self, connection: &Connection) -> Result<()> {
        execute(connection, "INSERT OR IGNORE INTO blobs VALUES (?1, ?2)", params![self.id, self.sealed])?;
        Ok(())
    }
}

impl Store {
    pub(super) fn seal_blob(&self, content: &[u8]) -> Result<SealedBlob> {
        Ok(SealedBlob { id: BlobId::of(content), sealed: self.cipher.seal(content)? })
    }

    /// Keeps `content` until the deployment is deleted.
    pub fn add_blob(&self, owner: DeploymentKey, content: &[u8]) -> Result<BlobId> {
        let blob = self.seal_blob(content)?;
        self.write(Durability::Buffered, |db| {
            blob.insert(db)?;
            execute(db, KEEP, params![owner, blob.id])
        })?;
        Ok(blob.id)
    }

    /// Keeps a blob that is already stored until the deployment is deleted.
    pub fn keep_blob(&self, owner: DeploymentKey, id: &BlobId) -> Result<()> {
        self.write(Durability::Buffered, |db| execute(db, KEEP, params![owner, id]).map(drop))
    }

    pub fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        let sealed: Option<Vec<u8>> =
            self.row("SELECT content FROM blobs WHERE id = ?1", [id], |row| Ok(row.get(0)?))?;
        self.cipher.open(&sealed.ok_or_else(|| Error::new(format!("the database has no blob {}", id.0)))?)
    }
}

const DELETE_UNUSED: &str =
    "DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM blueprints WHERE archive = blobs.id)
                             AND NOT EXISTS (SELECT 1 FROM deployment_blobs WHERE blob = blobs.id)
                             AND NOT EXISTS (SELECT 1 FROM states WHERE blob = blobs.id)";

pub(super) fn delete_unused(connection: &Connection) -> Result<()> {
    execute(connection, DELETE_UNUSED, []).map(drop)
}

pub(super) fn delete_if_unused(connection: &Connection, id: &BlobId) -> Result<()> {
    execute(connection, &format!("{DELETE_UNUSED} AND id = ?1"), [id]).map(drop)
}
