//! Disk space set aside before an apply, so that the state can be saved even if the disk fills up.
//!
//! On a full disk an engine goes on creating resources that it can record nowhere. So when space runs
//! low the reserve is given back and the engine is stopped, while there is room for it to write.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate, statvfs};
use rustix::io::Errno;

use crate::model::Error;

const MEGABYTE: u64 = 1 << 20;

pub struct Reserve {
    file: PathBuf,
    /// Below this many free bytes, the disk counts as full.
    low: u64,
    pub ran_out: bool,
}

impl Reserve {
    /// The state is written three times at the end: its file, its backup, and the database.
    pub fn make(folder: &Path, state_size: usize) -> Result<Self, Error> {
        let reserve =
            Self { file: folder.join("reserve"), low: MEGABYTE + state_size as u64, ran_out: false };
        let size = 4 * MEGABYTE + 3 * state_size as u64;
        let made = File::create(&reserve.file).map(|file| fallocate(file, FallocateFlags::empty(), 0, size));
        // A file system that cannot set space aside is still watched.
        if matches!(made, Err(_) | Ok(Err(Errno::NOSPC | Errno::DQUOT))) || reserve.is_low() {
            return Err(disk_is_full(folder, "nothing was changed"));
        }
        Ok(reserve)
    }

    /// Whether the engine must stop.
    pub fn check(&mut self) -> bool {
        if !self.ran_out && self.is_low() {
            self.ran_out = true;
            fs::remove_file(&self.file).ok();
        }
        self.ran_out
    }

    fn is_low(&self) -> bool {
        let disk =
            self.file.parent().and_then(|folder| statvfs(folder).ok()).filter(|disk| disk.f_blocks > 0);
        disk.is_some_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < self.low)
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        fs::remove_file(&self.file).ok();
    }
}

pub fn disk_is_full(folder: &Path, consequence: &str) -> Error {
    Error::new(format!("the disk of {} is full, so {consequence}", folder.display()))
        .help("free some space, then go on with `kedge executions resume`")
}
