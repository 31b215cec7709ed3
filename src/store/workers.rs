//! The workers that the server has heard from.

use jiff::{SignedDuration, Timestamp};
use rusqlite::params;

use super::columns::{Json, Time};
use super::{Durability, Store, execute};
use crate::model::Result;
use crate::model::remote::Heartbeat;

const SILENCE: SignedDuration = SignedDuration::from_secs(5);
const LISTED_FOR: SignedDuration = SignedDuration::from_hours(24);

/// This is a worker that the server has heard from, with its latest heartbeat.
pub struct Worker {
    /// A worker has the name of its token.
    pub name: String,
    pub heartbeat: Heartbeat,
    pub heard_at: Timestamp,
}

impl Worker {
    pub fn is_online(&self) -> bool {
        Timestamp::now().duration_since(self.heard_at) < SILENCE
    }

    pub fn serves(&self, tag: &str) -> bool {
        self.is_online() && self.heartbeat.pause.is_none() && self.heartbeat.tags.iter().any(|own| own == tag)
    }
}

impl Store {
    pub fn note_heartbeat(&self, token: &str, heartbeat: &Heartbeat) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            execute(db, "DELETE FROM workers WHERE heard_at < ?1", [Time(Timestamp::now() - LISTED_FOR)])?;
            let sql = "INSERT INTO workers VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET token = ?2, pulse = ?3, heard_at = ?4";
            execute(db, sql, params![heartbeat.id, token, Json(heartbeat), Time::now()])?;
            let sql = "UPDATE dispatches SET heard_at = ?3 WHERE ticket = ?1 AND token = ?2";
            heartbeat.tickets.iter().try_for_each(|ticket| execute(db, sql, params![ticket, token, Time::now()]).map(drop))
        })
    }

    pub fn workers(&self) -> Result<Vec<Worker>> {
        self.rows("SELECT token, pulse, heard_at FROM workers ORDER BY rowid", [], |row| {
            Ok(Worker {
                name: row.get(0)?,
                heartbeat: row.get::<_, Json<_>>(1)?.0,
                heard_at: row.get::<_, Time>(2)?.0,
            })
        })
    }
}
