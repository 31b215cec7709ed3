//! Packs folders into archives, and unpacks archives that cannot be trusted.

mod entries;
mod pack;
mod survey;
#[cfg(test)]
mod tests;
mod unpack;

use std::fs;
use std::path::{Path, PathBuf};

pub use entries::{digest, read_file, with_files};
pub use pack::{pack, pack_tar_gz};
pub(super) use unpack::extract;
pub use unpack::{unpack, unpack_received};

/// What macOS adds to an archive unasked.
const CLUTTER: [&str; 2] = ["__MACOSX", ".DS_Store"];

/// The folder inside `folder`, if that is all it holds.
pub fn single_top_folder(folder: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    let mut entries = entries.filter(|entry| !CLUTTER.iter().any(|name| entry.file_name() == *name));
    let only = entries.next()?;
    (entries.next().is_none() && only.file_type().ok()?.is_dir()).then(|| only.path())
}
