//! Whether a server runs on a home. Each holds a shared lock, which ends with its process.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

const SERVERS: &str = "servers";
/// Those who only look take turns, or each would take the other for a server.
const GATE: &str = "servers.gate";

/// A lock that shows, for as long as it is held, that a server runs on a home.
pub struct Presence {
    _file: File,
}

impl Presence {
    pub fn announce(home: &Path) -> io::Result<Self> {
        open(home, SERVERS).and_then(|file| file.lock_shared().map(|()| Self { _file: file }))
    }

    pub fn is_in(home: &Path) -> bool {
        let look = || -> io::Result<bool> {
            let gate = open(home, GATE)?;
            gate.lock()?;
            let servers = open(home, SERVERS)?;
            Ok(matches!(servers.try_lock(), Err(TryLockError::WouldBlock)))
        };
        look().unwrap_or(false)
    }
}

fn open(home: &Path, name: &str) -> io::Result<File> {
    let folder = home.join("locks");
    fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(name)))
}
