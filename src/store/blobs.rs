//! Archives and state files, stored once by the hash of their content.
//!
//! A large one is cut into chunks at places that its content decides, and each chunk is stored once. So two
//! versions of a source or a state share all but the parts around their differences.

use fastcdc::v2020::FastCDC;
use rusqlite::{Connection, params};

use super::cipher::Cipher;
use super::{Durability, Store, execute};
use crate::model::{BlobId, DeploymentKey, Error, Result};

const KEEP: &str = "INSERT OR IGNORE INTO deployment_blobs VALUES (?1, ?2)";
const HAS_CHUNK: &str = "SELECT 1 FROM chunks WHERE id = ?1";
const SMALLEST_CHUNK: usize = 8 << 10;
const USUAL_CHUNK: usize = 32 << 10;
const LARGEST_CHUNK: usize = 128 << 10;

/// Made before the transaction that inserts it, so that no other writer waits for the encryption.
pub(super) struct SealedBlob<'a> {
    pub id: BlobId,
    cipher: &'a Cipher,
    /// This is empty for one that has chunks.
    sealed: Vec<u8>,
    chunks: Vec<Chunk<'a>>,
}

struct Chunk<'a> {
    id: BlobId,
    content: &'a [u8],
    /// None for one that was stored already.
    sealed: Option<Vec<u8>>,
}

impl SealedBlob<'_> {
    pub fn insert(&self, db: &Connection) -> Result<()> {
        if execute(db, "INSERT OR IGNORE INTO blobs VALUES (?1, ?2)", params![self.id, self.sealed])? == 0 {
            return Ok(());
        }
        for (place, Chunk { id, content, sealed }) in (0_u32..).zip(&self.chunks) {
            // Another writer may have added or deleted it since it was looked for.
            if !db.prepare_cached(HAS_CHUNK)?.exists([id])? {
                let sealed = sealed.clone().map_or_else(|| self.cipher.seal(content), Ok)?;
                execute(db, "INSERT INTO chunks VALUES (?1, ?2)", params![id, sealed])?;
            }
            execute(
                db,
                "INSERT INTO blob_chunks VALUES (?1, ?2, ?3, ?4)",
                params![self.id, place, id, content.len() as u32],
            )?;
        }
        Ok(())
    }
}

impl Store {
    pub(super) fn seal_blob<'a>(&'a self, content: &'a [u8]) -> Result<SealedBlob<'a>> {
        let (id, cipher) = (BlobId::of(content), &*self.cipher);
        if content.len() <= LARGEST_CHUNK {
            return Ok(SealedBlob { id, cipher, sealed: cipher.seal(content)?, chunks: Vec::new() });
        }
        let chunks = FastCDC::new(content, SMALLEST_CHUNK, USUAL_CHUNK, LARGEST_CHUNK).map(|cut| {
            let content = &content[cut.offset..][..cut.length];
            let id = BlobId::of(content);
            let is_new = self.row(HAS_CHUNK, [&id], |_| Ok(()))?.is_none();
            Ok(Chunk { id, content, sealed: is_new.then(|| cipher.seal(content)).transpose()? })
        });
        Ok(SealedBlob { id, cipher, sealed: Vec::new(), chunks: chunks.collect::<Result<_>>()? })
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

    /// Keeps for `to` those of `ids` that `from` has.
    pub fn share_blobs(&self, from: DeploymentKey, to: DeploymentKey, ids: &[BlobId]) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO deployment_blobs
                   SELECT ?2, blob FROM deployment_blobs WHERE deployment = ?1 AND blob = ?3";
        self.write(Durability::Buffered, |db| {
            ids.iter().try_for_each(|id| execute(db, sql, params![from, to, id]).map(drop))
        })
    }

    pub fn blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.connections.read(|db| self.blob_in(db, id))
    }

    /// This is one statement, so a blob that is deleted meanwhile is still read whole.
    pub(super) fn blob_in(&self, db: &Connection, id: &BlobId) -> Result<Vec<u8>> {
        let sql = "SELECT coalesce(chunks.content, blobs.content), (SELECT coalesce(sum(length), 0) FROM blob_chunks WHERE blob = ?1)
                   FROM blobs LEFT JOIN blob_chunks ON blob = blobs.id LEFT JOIN chunks ON chunks.id = chunk
                   WHERE blobs.id = ?1 ORDER BY place";
        let (mut select, mut content) = (db.prepare_cached(sql)?, None::<Vec<u8>>);
        let mut rows = select.query([id])?;
        while let Some(row) = rows.next()? {
            let (mut part, length) =
                (self.cipher.open(&row.get::<_, Vec<u8>>(0)?)?, row.get::<_, i64>(1)? as usize);
            match &mut content {
                Some(content) => content.append(&mut part),
                None => {
                    part.reserve_exact(length.saturating_sub(part.len()));
                    content = Some(part);
                }
            }
        }
        content.ok_or_else(|| Error::new(format!("the database has no blob {}", id.0)))
    }
}

const DELETE_UNUSED: &str =
    "DELETE FROM blobs WHERE NOT EXISTS (SELECT 1 FROM blueprints WHERE archive = blobs.id)
                             AND NOT EXISTS (SELECT 1 FROM deployment_blobs WHERE blob = blobs.id)
                             AND NOT EXISTS (SELECT 1 FROM plugins WHERE archive = blobs.id)
                             AND NOT EXISTS (SELECT 1 FROM states WHERE blob = blobs.id)
                             AND NOT EXISTS (SELECT 1 FROM runtime_properties WHERE blob = blobs.id)";

pub(super) fn delete_unused(connection: &Connection) -> Result<()> {
    execute(connection, DELETE_UNUSED, []).map(drop)
}

pub(super) fn delete_if_unused(connection: &Connection, id: &BlobId) -> Result<()> {
    execute(connection, &format!("{DELETE_UNUSED} AND id = ?1"), [id]).map(drop)
}
