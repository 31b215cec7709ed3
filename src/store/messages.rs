//! The messages of an operation on a worker. The server posts them, and the kedge that runs the execution answers.

use rusqlite::params;

use super::columns::Time;
use super::{Durability, Store, execute};
use crate::model::Result;

/// The number of the message that is the operation's outcome, which comes last and gets no reply.
pub const OUTCOME: u32 = u32::MAX;

impl Store {
    /// Returns false if the dispatch is fenced. A message that is posted twice counts once.
    pub fn post_message(&self, ticket: &str, number: u32, message: &[u8]) -> Result<bool> {
        let message = self.cipher.seal(message)?;
        self.write(if number == OUTCOME { Durability::Synced } else { Durability::Buffered }, |db| {
            let sql = "UPDATE dispatches SET heard_at = ?2 WHERE ticket = ?1 AND status = 'running'";
            if execute(db, sql, params![ticket, Time::now()])? == 0 {
                return Ok(false);
            }
            let sql = "DELETE FROM messages WHERE ticket = ?1 AND number < ?2 AND reply IS NOT NULL";
            execute(db, sql, params![ticket, number])?;
            execute(
                db,
                "INSERT OR IGNORE INTO messages VALUES (?1, ?2, NULL, ?3)",
                params![ticket, number, message],
            )?;
            Ok(true)
        })
    }

    /// Returns the first message that has no reply.
    pub fn next_message(&self, ticket: &str) -> Result<Option<(u32, Vec<u8>)>> {
        let sql = "SELECT number, message FROM messages WHERE ticket = ?1 AND reply IS NULL ORDER BY number LIMIT 1";
        let found = self.row(sql, [ticket], |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?)))?;
        found.map(|(number, sealed)| Ok((number, self.cipher.open(&sealed)?))).transpose()
    }

    pub fn last_message_number(&self, ticket: &str) -> Result<u32> {
        let sql = "SELECT coalesce(max(number), 0) FROM messages WHERE ticket = ?1 AND number < ?2";
        Ok(self.row(sql, params![ticket, OUTCOME], |row| Ok(row.get(0)?))?.unwrap_or(0))
    }

    pub fn set_reply(&self, ticket: &str, number: u32, reply: &[u8]) -> Result<()> {
        let sql = "UPDATE messages SET reply = ?3, message = NULL WHERE ticket = ?1 AND number = ?2";
        let reply = self.cipher.seal(reply)?;
        self.write(Durability::Buffered, |db| execute(db, sql, params![ticket, number, reply]).map(drop))
    }

    pub fn reply(&self, ticket: &str, number: u32) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT reply FROM messages WHERE ticket = ?1 AND number = ?2 AND reply IS NOT NULL";
        self.row(sql, params![ticket, number], |row| self.cipher.open(&row.get::<_, Vec<u8>>(0)?))
    }
}
