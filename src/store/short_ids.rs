//! Finds a plan or an execution by the start of its id.

use super::Store;
use crate::model::{Error, Result, listing};

/// The kinds of thing whose id may be shortened.
#[derive(Clone, Copy)]
pub enum Identified {
    Plan,
    Execution,
}

impl Store {
    /// Returns the only id that begins with `start`. If none does, it returns `start` itself.
    pub fn whole_id(&self, kind: Identified, start: &str) -> Result<String> {
        let table = match kind {
            Identified::Plan => "plans",
            Identified::Execution => "executions",
        };
        let reach = self.is_in_reach("deployment")?;
        // Every character of an id sorts before the tilde.
        let sql = format!(
            "SELECT id FROM {table} WHERE {reach} AND ?1 != '' AND id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 5"
        );
        match &self.rows::<String>(&sql, [start], |row| Ok(row.get(0)?))?[..] {
            [] => Ok(start.to_owned()),
            [first, rest @ ..] if rest.is_empty() || first == start => Ok(first.clone()),
            several => Err(Error::new(format!(
                "`{start}` begins the ids of several {table}, such as {}",
                listing(several)
            ))
            .help("give more of the id")),
        }
    }
}
