//! Whether a server runs on this home. Each holds a shared lock, which ends with its process.

use std::fs::{self, File, TryLockError};
use std::io;

use super::Manager;
use crate::model::{Context, Result};

const SERVERS: &str = "servers";
/// Those who only look take turns, or each would take the other for a server.
const GATE: &str = "servers.gate";

pub struct Presence {
    _file: File,
}

impl Manager {
    pub fn announce_server(&self) -> Result<Presence> {
        let file = self.presence_file(SERVERS).and_then(|file| file.lock_shared().map(|()| file));
        Ok(Presence { _file: file.context(|| "cannot take the server's lock")? })
    }

    pub(super) fn warn_unless_served(&self) {
        if !self.is_served().unwrap_or(false) {
            (self.home.warn)(
                "no server is running, and schedules run only while one is. Start it: kedge serve",
            );
        }
    }

    fn is_served(&self) -> io::Result<bool> {
        let gate = self.presence_file(GATE)?;
        gate.lock()?;
        let servers = self.presence_file(SERVERS)?;
        Ok(matches!(servers.try_lock(), Err(TryLockError::WouldBlock)))
    }

    fn presence_file(&self, name: &str) -> io::Result<File> {
        let folder = self.home.site.home.join("locks");
        fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(name)))
    }
}
