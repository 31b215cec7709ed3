//! A copy of the database as it was at one moment.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::Store;
use super::format::{KEY_FILE, key_from_environment};
use crate::model::Result;

impl Store {
    /// Other processes go on writing meanwhile.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.connections.read(|db| copy(db, path))
    }

    /// Whether nothing has ever been stored but what has been deleted without a trace.
    pub fn is_empty(&self) -> Result<bool> {
        let sql =
            "SELECT 1 FROM blueprints UNION ALL SELECT 1 FROM deployments UNION ALL SELECT 1 FROM secrets";
        Ok(self.row(sql, [], |_| Ok(()))?.is_none())
    }

    /// Returns None if the key comes from the environment.
    pub fn key_file(home: &Path) -> Option<PathBuf> {
        key_from_environment().is_none().then(|| home.join(KEY_FILE))
    }
}

pub(super) fn copy(connection: &Connection, to: &Path) -> Result<()> {
    connection.execute("VACUUM INTO ?1", [to.to_string_lossy()])?;
    Ok(())
}
