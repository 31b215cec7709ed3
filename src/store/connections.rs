//! The connections to a database: one that writes, and several that read meanwhile.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use rusqlite::Connection;

use super::format;
use crate::model::{Result, locked};

/// Each takes two file handles, and a cache of pages.
const MOST_READERS: usize = 16;

pub struct Connections {
    /// Each is opened when all before it are busy. They close before the writer, which then empties the log.
    readers: [Mutex<Option<Connection>>; MOST_READERS],
    writer: Mutex<Connection>,
    path: PathBuf,
    waits: AtomicUsize,
}

impl Connections {
    pub fn new(writer: Connection, path: PathBuf) -> Self {
        Self { readers: Default::default(), writer: Mutex::new(writer), path, waits: AtomicUsize::new(0) }
    }

    pub fn writer(&self) -> MutexGuard<'_, Connection> {
        // A transaction that a panic cut short has been rolled back.
        locked(&self.writer)
    }

    /// Each statement of `read` sees all that has been committed before it.
    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let free = self.readers.iter().find_map(|reader| reader.try_lock().ok());
        let mut reader = free.unwrap_or_else(|| {
            locked(&self.readers[self.waits.fetch_add(1, Ordering::Relaxed) % MOST_READERS])
        });
        match &*reader {
            Some(connection) => read(connection),
            None => read(reader.insert(format::open_reader(&self.path)?)),
        }
    }
}
