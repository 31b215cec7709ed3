//! Trees of files on disk: listing one that is trusted, and writing one that is not.

mod links;
mod list;
mod writer;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;

pub use list::{Kind, list};
pub use writer::{Withheld, Writer};

use crate::model::{Context, Error, Result};

/// Several times the largest providers, and within what a zip holds without extensions.
pub const MOST_BYTES: u64 = 4_000_000_000;
const MOST_ENTRIES: u64 = 200_000;
/// Listing and removing a tree take stack for each level.
const DEEPEST_PATH: usize = 100;

/// Counts a tree against the limits, which keep a small archive from filling the disk.
#[derive(Default)]
pub struct Budget {
    entries: u64,
    bytes: u64,
}

impl Budget {
    pub fn spend(&mut self, entries: u64, bytes: u64) -> Result<()> {
        self.entries = self.entries.saturating_add(entries);
        self.bytes = self.bytes.saturating_add(bytes);
        let excess = if self.entries > MOST_ENTRIES {
            format!("{MOST_ENTRIES} files and folders")
        } else if self.bytes > MOST_BYTES {
            format!("{} GB", MOST_BYTES / 1_000_000_000)
        } else {
            return Ok(());
        };
        Err(Error::new(format!("it holds more than the limit of {excess}"))
            .help("leave out what is not needed, such as build output and downloaded dependencies"))
    }
}

pub fn check_depth(name: &Path) -> Result<()> {
    if name.components().nth(DEEPEST_PATH).is_none() {
        return Ok(());
    }
    let top: PathBuf = name.components().take(3).collect();
    Err(Error::new(format!("the folders in `{}` are nested more than {DEEPEST_PATH} deep", top.display()))
        .help("look for a folder that was copied into itself"))
}

/// A temporary folder that only this user can enter.
pub fn private_folder_in(parent: &Path) -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("tmp-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(parent)
        .context(|| format!("cannot create a folder in `{}`", parent.display()))
}

/// `path` without `.` and `..`, unless it is absolute or climbs above its start.
pub fn normalised(path: &Path) -> Option<PathBuf> {
    let mut inside = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => inside.push(name),
            Component::CurDir => {}
            Component::ParentDir if inside.pop() => {}
            _ => return None,
        }
    }
    Some(inside)
}

/// Makes a file's content, or a folder's list of names, outlast a power cut.
pub fn sync(path: &Path) -> std::io::Result<()> {
    std::fs::File::open(path)?.sync_all()
}
