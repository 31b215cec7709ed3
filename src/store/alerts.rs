//! The alerts that wait to be delivered, in order for each webhook.

use rusqlite::{Connection, params};
use serde_json::Value as Json;

use super::columns::Time;
use super::{Durability, Store, execute};
use crate::model::Result;

pub struct WaitingAlert {
    pub id: i64,
    pub body: Json,
    /// How often the receiver has objected to this very alert.
    pub refusals: u32,
}

impl Store {
    pub(super) fn insert_alert(&self, db: &Connection, webhook: &str, body: &Json) -> Result<()> {
        let sql = "INSERT INTO alerts VALUES (NULL, ?1, ?2, 0, ?3)";
        execute(db, sql, params![webhook, self.cipher.seal_json(body)?, Time::now()]).map(drop)
    }

    pub fn next_alert(&self, webhook: &str) -> Result<Option<WaitingAlert>> {
        let sql = "SELECT id, body, refusals FROM alerts WHERE webhook = ?1 ORDER BY id LIMIT 1";
        self.row(sql, [webhook], |row| {
            Ok(WaitingAlert {
                id: row.get(0)?,
                body: self.cipher.open_json(row.get(1)?)?,
                refusals: row.get(2)?,
            })
        })
    }

    pub fn count_refusal(&self, id: i64) -> Result<()> {
        let sql = "UPDATE alerts SET refusals = refusals + 1 WHERE id = ?1";
        self.write(Durability::Buffered, |db| execute(db, sql, [id]).map(drop))
    }

    pub fn delete_alert(&self, id: i64) -> Result<()> {
        self.write(Durability::Synced, |db| execute(db, "DELETE FROM alerts WHERE id = ?1", [id]).map(drop))
    }
}
