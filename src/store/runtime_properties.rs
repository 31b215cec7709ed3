//! The runtime properties of instances.
//!
//! A Module publishes its source as a zip in base64. That is stored as a blob, which is most often one that is there already.

use std::collections::hash_map::{Entry, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::blobs::{self, SealedBlob};
use super::cipher::read_json;
use super::{Durability, Store, execute};
use crate::model::{BlobId, Data, DeploymentKey, Map, Result, Value};

const SELECT: &str =
    "SELECT name, value, blob FROM runtime_properties WHERE deployment = ?1 AND instance = ?2";
const SHORTEST_AS_BLOB: usize = 16 << 10;

/// Properties that are ready to be stored, with the bytes of those that go into blobs.
pub(super) struct Prepared<'a>(Vec<(&'a str, &'a Value, Option<Vec<u8>>)>);

pub(super) struct SealedProperty<'a> {
    name: &'a str,
    /// None stands for an unknown value, which removes its key. One with a blob has only its marks here.
    value: Option<Vec<u8>>,
    blob: Option<SealedBlob<'a>>,
}

impl<'a> Prepared<'a> {
    pub fn of(properties: &'a Map) -> Self {
        let archive = |value: &Value| {
            let text = value.as_str().filter(|text| value.restricted && text.len() >= SHORTEST_AS_BLOB)?;
            BASE64_STANDARD.decode(text).ok()
        };
        Self(properties.iter().map(|(name, value)| (name.text.as_str(), value, archive(value))).collect())
    }

    pub fn sealed<'s>(&'s self, store: &'s Store) -> Result<Vec<SealedProperty<'s>>> {
        let seal = |(name, value, archive): &'s (&str, &Value, Option<Vec<u8>>)| {
            let marks = archive.as_ref().map(|_| Value::from("").with_mark(value.mark()));
            let is_kept = value.data != Data::Unknown;
            let value =
                is_kept.then(|| store.cipher.seal_json(marks.as_ref().unwrap_or(value))).transpose()?;
            Ok(SealedProperty {
                name,
                value,
                blob: archive.as_ref().map(|own| store.seal_blob(own)).transpose()?,
            })
        };
        self.0.iter().map(seal).collect()
    }
}

impl Store {
    pub fn replace_runtime_properties(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        properties: &Map,
    ) -> Result<()> {
        let prepared = Prepared::of(properties);
        let sealed = prepared.sealed(self)?;
        self.write(Durability::Synced, |db| {
            let sql = "DELETE FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 RETURNING blob";
            let mut delete = db.prepare_cached(sql)?;
            let former = delete.query_map(params![deployment, instance], |row| row.get(0))?;
            let former = former.collect::<rusqlite::Result<Vec<Option<BlobId>>>>()?;
            set_runtime_properties(db, deployment, instance, &sealed)?;
            former.iter().flatten().try_for_each(|former| blobs::delete_if_unused(db, former))
        })
    }

    /// Reads those of `names` that are there, and stores what `edit` makes of them, in one transaction.
    pub fn edit_runtime_properties(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        names: &[&str],
        edit: impl FnOnce(&mut Map),
    ) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            let mut properties = Map::new();
            for name in names {
                properties
                    .extend(self.property_in(db, deployment, instance, name)?.map(|value| (*name, value)));
            }
            edit(&mut properties);
            let each = names
                .iter()
                .map(|name| (*name, properties.get(name).cloned().unwrap_or_else(Value::unknown)));
            set_runtime_properties(db, deployment, instance, &Prepared::of(&each.collect()).sealed(self)?)
        })
    }

    pub fn runtime_property(
        &self,
        deployment: DeploymentKey,
        instance: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        self.connections.read(|db| self.property_in(db, deployment, instance, name))
    }

    pub fn instances_with_runtime_property(
        &self,
        deployment: DeploymentKey,
        name: &str,
    ) -> Result<Vec<String>> {
        let sql = "SELECT instance FROM runtime_properties WHERE deployment = ?1 AND name = ?2";
        self.rows(sql, params![deployment, name], |row| Ok(row.get(0)?))
    }

    pub fn runtime_properties(&self, deployment: DeploymentKey, instance: &str) -> Result<Map> {
        // A Module has its state under two names, which can share their memory.
        let mut opened: HashMap<BlobId, Value> = HashMap::new();
        self.connections.read(|db| {
            let read = |row: &Row| {
                let json = self.cipher.open(&row.get::<_, Vec<u8>>(1)?)?;
                let value = match opened.entry(BlobId::of(&json)) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(new) => new.insert(read_json(&json)?).clone(),
                };
                Ok((row.get::<_, String>(0)?, self.with_blob(db, row, value)?))
            };
            let mut select = db.prepare_cached(&format!("{SELECT} ORDER BY rowid"))?;
            select.query_and_then(params![deployment, instance], read)?.collect()
        })
    }

    fn property_in(
        &self,
        db: &Connection,
        deployment: DeploymentKey,
        instance: &str,
        name: &str,
    ) -> Result<Option<Value>> {
        let read = |row: &Row| self.with_blob(db, row, self.cipher.open_json(row.get(1)?)?);
        let mut select = db.prepare_cached(&format!("{SELECT} AND name = ?3"))?;
        select.query_and_then(params![deployment, instance, name], read)?.next().transpose()
    }

    fn with_blob(&self, db: &Connection, row: &Row, value: Value) -> Result<Value> {
        let Some(blob) = row.get::<_, Option<BlobId>>(2)? else { return Ok(value) };
        Ok(Value { data: Data::Text(BASE64_STANDARD.encode(self.blob_in(db, &blob)?)), ..value })
    }
}

pub(super) fn set_runtime_properties(
    db: &Connection,
    deployment: DeploymentKey,
    instance: &str,
    sealed: &[SealedProperty],
) -> Result<()> {
    let former = "SELECT blob FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 AND name = ?3";
    let set = "INSERT INTO runtime_properties VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET value = ?4, blob = ?5";
    let remove = "DELETE FROM runtime_properties WHERE deployment = ?1 AND instance = ?2 AND name = ?3";
    for SealedProperty { name, value, blob } in sealed {
        let key = params![deployment, instance, name];
        let former: Option<BlobId> =
            db.prepare_cached(former)?.query_row(key, |row| row.get(0)).optional()?.flatten();
        blob.iter().try_for_each(|blob| blob.insert(db))?;
        match value {
            Some(value) => {
                execute(db, set, params![deployment, instance, name, value, blob.as_ref().map(|own| &own.id)])
            }
            None => execute(db, remove, key),
        }?;
        former.iter().try_for_each(|former| blobs::delete_if_unused(db, former))?;
    }
    Ok(())
}
