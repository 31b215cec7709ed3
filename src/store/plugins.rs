//! Uploaded plugins.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Durability, Store, blobs, execute};
use crate::model::{BlobId, Result};

/// It is stored as JSON: a field may be added, with a default, but not renamed.
#[derive(Serialize, Deserialize)]
pub struct StoredPlugin {
    pub id: String,
    pub name: String,
    pub version: String,
    /// Each YAML, by the oldest version of the language that it is for, as in `1_4`.
    pub types: BTreeMap<String, String>,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl Store {
    /// Returns false if the id is taken.
    pub fn add_plugin(&self, plugin: &StoredPlugin, archive: &[u8]) -> Result<bool> {
        let (archive, details) = (self.seal_blob(archive)?, self.cipher.seal_json(plugin)?);
        self.write(Durability::Synced, |db| {
            if db.prepare("SELECT 1 FROM plugins WHERE id = ?1")?.exists([&plugin.id])? {
                return Ok(false);
            }
            archive.insert(db)?;
            let sql = "INSERT INTO plugins VALUES (?1, ?2, ?3, ?4)";
            execute(db, sql, params![plugin.id, plugin.name, archive.id, details]).map(|_| true)
        })
    }

    /// With a name, returns the versions of that package.
    pub fn plugins(&self, name: Option<&str>) -> Result<Vec<StoredPlugin>> {
        let sql = "SELECT details FROM plugins WHERE ?1 IS NULL OR name = ?1 ORDER BY id";
        self.rows(sql, [name], |row| self.cipher.open_json(row.get(0)?))
    }

    pub fn plugin_archive(&self, id: &str) -> Result<Option<BlobId>> {
        self.row("SELECT archive FROM plugins WHERE id = ?1", [id], |row| Ok(row.get(0)?))
    }

    pub fn delete_plugin(&self, id: &str) -> Result<()> {
        self.write(Durability::Synced, |db| {
            execute(db, "DELETE FROM plugins WHERE id = ?1", [id])?;
            blobs::delete_unused(db)
        })
    }
}
