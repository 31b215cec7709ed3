//! Secrets.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::columns::Time;
use super::{Durability, Store, execute};
use crate::model::{DeploymentKey, Result, Value};

const SELECT: &str =
    "SELECT key, value, hidden, visibility, created_by, created_at, updated_at, made_by FROM secrets";

/// A secret is a named value that is stored encrypted, and that blueprints read with `get_secret`.
pub struct Secret {
    pub key: String,
    pub value: Value,
    pub hidden: bool,
    pub visibility: String,
    pub created_by: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// The deployment whose operation created it, until a person sets its value.
    pub made_by: Option<DeploymentKey>,
}

impl Secret {
    pub fn new(key: &str, created_by: &str) -> Self {
        let (created_at, visibility) = (Timestamp::now(), "tenant".to_owned());
        Self {
            key: key.to_owned(),
            value: Value::null(),
            hidden: false,
            visibility,
            created_by: created_by.to_owned(),
            created_at,
            updated_at: created_at,
            made_by: None,
        }
    }

    pub fn with_value(self, value: Value) -> Self {
        Self { value: value.into_secret(), updated_at: Timestamp::now(), ..self }
    }
}

impl Store {
    /// Returns false if the key is taken and may not be replaced. A replaced secret keeps its author and age.
    pub fn put_secret(&self, secret: &Secret, replace: bool) -> Result<bool> {
        let Secret { key, hidden, visibility, created_by, made_by, .. } = secret;
        self.check_secret(key)?;
        let value = self.cipher.seal_json(&secret.value)?;
        let (created_at, updated_at) = (Time(secret.created_at), Time(secret.updated_at));
        let sql = "INSERT INTO secrets (key, value, hidden, visibility, created_by, created_at, updated_at, made_by)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9)
                   ON CONFLICT DO UPDATE SET value = ?2, hidden = ?3, visibility = ?4, updated_at = ?7, made_by = ?9 WHERE ?8";
        let values =
            params![key, value, hidden, visibility, created_by, created_at, updated_at, replace, made_by];
        self.write(Durability::Synced, |db| Ok(execute(db, sql, values)? > 0))
    }

    pub fn secret(&self, key: &str) -> Result<Option<Secret>> {
        self.check_secret(key)?;
        self.row(&format!("{SELECT} WHERE key = ?1"), [key], |row| self.read_secret(row))
    }

    pub fn secrets(&self) -> Result<Vec<Secret>> {
        let all = self.rows(&format!("{SELECT} ORDER BY rowid"), [], |row| self.read_secret(row))?;
        Ok(all.into_iter().filter(|secret| self.check_secret(&secret.key).is_ok()).collect())
    }

    pub fn delete_secret(&self, key: &str) -> Result<()> {
        self.check_secret(key)?;
        self.write(Durability::Synced, |db| {
            execute(db, "DELETE FROM secrets WHERE key = ?1", [key]).map(drop)
        })
    }

    fn read_secret(&self, row: &Row) -> Result<Secret> {
        Ok(Secret {
            key: row.get(0)?,
            value: self.cipher.open_json::<Value>(row.get(1)?)?.into_secret(),
            hidden: row.get(2)?,
            visibility: row.get(3)?,
            created_by: row.get(4)?,
            created_at: row.get::<_, Time>(5)?.0,
            updated_at: row.get::<_, Time>(6)?.0,
            made_by: row.get(7)?,
        })
    }
}
