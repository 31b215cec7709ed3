//! Who has changed what. Nothing deletes from it.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::columns::Time;
use super::{Durability, Store, Window, execute};
use crate::model::Result;

const SELECT: &str = "SELECT at, author, action, subject FROM audit";

pub struct AuditEntry {
    pub at: Timestamp,
    pub author: String,
    /// Such as `secret.delete`.
    pub action: String,
    /// Names, and never a value: it is not encrypted.
    pub subject: String,
}

impl Store {
    pub fn add_to_audit(&self, author: &str, action: &str, subject: &str) -> Result<()> {
        let sql = "INSERT INTO audit VALUES (NULL, ?1, ?2, ?3, ?4)";
        self.write(Durability::Buffered, |db| {
            execute(db, sql, params![Time::now(), author, action, subject]).map(drop)
        })
    }

    pub fn audit(&self) -> Result<Vec<AuditEntry>> {
        self.rows(&format!("{SELECT} ORDER BY id"), [], read_entry)
    }

    /// Newest first.
    pub fn recent_audit(&self, window: Window) -> Result<Vec<AuditEntry>> {
        self.rows(&format!("{SELECT} ORDER BY id DESC LIMIT ?1 OFFSET ?2"), window.limits(), read_entry)
    }
}

fn read_entry(row: &Row) -> Result<AuditEntry> {
    let at = row.get::<_, Time>(0)?.0;
    Ok(AuditEntry { at, author: row.get(1)?, action: row.get(2)?, subject: row.get(3)? })
}
