//! Who has changed what. Nothing deletes from it.

use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::columns::Time;
use super::{Store, Window, execute};
use crate::model::Result;

const SELECT: &str = "SELECT at, author, action, subject FROM audit";

/// An entry of the audit trail says who did what, and when.
#[derive(Clone)]
pub struct AuditEntry {
    pub at: Timestamp,
    pub author: String,
    /// Such as `secret.delete`.
    pub action: String,
    /// Names, and never a value: it is not encrypted.
    pub subject: String,
}

impl AuditEntry {
    pub(super) fn insert(&self, db: &Connection) -> Result<()> {
        let sql = "INSERT INTO audit VALUES (NULL, ?1, ?2, ?3, ?4)";
        execute(db, sql, params![Time(self.at), self.author, self.action, self.subject]).map(drop)
    }
}

impl Store {
    /// A handle for one change, which stores this entry in the change's own transaction.
    /// A call that fails, or changes no row, leaves no entry.
    #[must_use]
    pub fn audited(&self, author: &str, action: &str, subject: &str) -> Self {
        let [author, action, subject] = [author, action, subject].map(str::to_owned);
        Self {
            audited_as: Some(AuditEntry { at: Timestamp::now(), author, action, subject }),
            ..self.clone()
        }
    }

    pub fn audit(&self) -> Result<Vec<AuditEntry>> {
        let all = self.rows(&format!("{SELECT} ORDER BY id"), [], read_entry)?;
        Ok(all.into_iter().filter(|entry| self.reaches_entry(entry)).collect())
    }

    /// Returns the newest entries first.
    pub fn recent_audit(&self, window: Window) -> Result<Vec<AuditEntry>> {
        if self.is_scoped() {
            return Ok(self.audit()?.into_iter().rev().skip(window.offset).take(window.size).collect());
        }
        self.rows(&format!("{SELECT} ORDER BY id DESC LIMIT ?1 OFFSET ?2"), window.limits(), read_entry)
    }
}

fn read_entry(row: &Row) -> Result<AuditEntry> {
    let at = row.get::<_, Time>(0)?.0;
    Ok(AuditEntry { at, author: row.get(1)?, action: row.get(2)?, subject: row.get(3)? })
}
