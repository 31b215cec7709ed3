//! Uploaded blueprints.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rusqlite::{Row, params};
use serde::{Deserialize, Serialize};

use super::columns::Time;
use super::{Durability, Store, blobs, execute};
use crate::model::{BlobId, Error, Map, Result, Scope};

const SELECT: &str = "SELECT id, archive, details, created_at FROM blueprints";

/// This is an uploaded blueprint. Its files are in the blob that `archive` names.
pub struct StoredBlueprint {
    pub id: String,
    pub archive: BlobId,
    pub details: BlueprintDetails,
    pub created_at: Timestamp,
}

/// This is what is stored about a blueprint besides its id and its files.
#[derive(Clone, Serialize, Deserialize)]
pub struct BlueprintDetails {
    pub main_file: String,
    pub description: Option<String>,
    pub metadata: Map,
    pub labels: Vec<(String, String)>,
    /// What each import by URL held at upload, in base64, so that the blueprint never changes.
    pub fetched_imports: BTreeMap<String, String>,
    pub visibility: String,
    pub created_by: String,
    /// The deployment that an install or an update has stored it for, under an id that the user did not choose.
    #[serde(default)]
    pub made_for: Option<String>,
    /// That of the token that has uploaded it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
}

impl StoredBlueprint {
    /// An import would take a scoped token's code into a blueprint that may run anywhere.
    pub fn check_may_be_imported(&self, importer: Option<&Scope>) -> Result<()> {
        let origin = self.details.scope.as_ref().filter(|_| importer.is_none());
        origin.map_or(Ok(()), |origin| Err(origin.untrusted(&format!("the blueprint `{}`", self.id))))
    }

    /// Whether it is made of the very same files.
    pub fn is(&self, archive: &BlobId, details: &BlueprintDetails) -> bool {
        self.archive == *archive
            && self.details.main_file == details.main_file
            && self.details.fetched_imports == details.fetched_imports
    }
}

impl Store {
    /// Returns false if the id is taken.
    pub fn add_blueprint(&self, id: &str, archive: &[u8], details: &BlueprintDetails) -> Result<bool> {
        let archive = self.seal_blob(archive)?;
        let details = self.cipher.seal_json(details)?;
        self.write(Durability::Synced, |db| {
            if db.prepare("SELECT 1 FROM blueprints WHERE id = ?1")?.exists([id])? {
                return Ok(false);
            }
            archive.insert(db)?;
            let sql = "INSERT INTO blueprints VALUES (?1, ?2, ?3, ?4)";
            execute(db, sql, params![id, archive.id, details, Time::now()]).map(|_| true)
        })
    }

    /// Finds one that is out of reach too, since its id is taken.
    pub fn blueprint(&self, id: &str) -> Result<Option<StoredBlueprint>> {
        self.row(&format!("{SELECT} WHERE id = ?1"), [id], |row| self.read_blueprint(row))
    }

    pub fn existing_blueprint(&self, id: &str) -> Result<StoredBlueprint> {
        let known =
            || -> Result<Vec<String>> { Ok(self.blueprints()?.into_iter().map(|known| known.id).collect()) };
        match self.blueprint(id)? {
            Some(found) if self.reaches_blueprint(&found)? => Ok(found),
            _ => Err(Error::not_found("blueprint", id, &known()?)),
        }
    }

    pub fn blueprints(&self) -> Result<Vec<StoredBlueprint>> {
        let all = self.rows(&format!("{SELECT} ORDER BY rowid"), [], |row| self.read_blueprint(row))?;
        all.into_iter()
            .filter_map(|own| self.reaches_blueprint(&own).map(|is| is.then_some(own)).transpose())
            .collect()
    }

    /// Deletes it unless deployments use it, and returns their ids.
    pub fn delete_blueprint_if_unused(&self, id: &str) -> Result<Vec<String>> {
        self.write(Durability::Synced, |db| {
            let sql =
                "SELECT id FROM deployments WHERE blueprint_id = ?1 AND deleted_at IS NULL ORDER BY key";
            let users: Vec<String> =
                db.prepare(sql)?.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
            if users.is_empty() {
                execute(db, "DELETE FROM blueprints WHERE id = ?1", [id])?;
                blobs::delete_unused(db)?;
            }
            Ok(users)
        })
    }

    fn read_blueprint(&self, row: &Row) -> Result<StoredBlueprint> {
        Ok(StoredBlueprint {
            id: row.get(0)?,
            archive: row.get(1)?,
            details: self.cipher.open_json(row.get(2)?)?,
            created_at: row.get::<_, Time>(3)?.0,
        })
    }
}
