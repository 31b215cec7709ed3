//! Writes a file that the user has named, so that an earlier one is never half overwritten.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::tree::sync;

const DRAFT_PREFIX: &str = ".kedge-draft-";

/// A link stays a link, and a pipe or a device is written to directly. A new file is private.
pub fn replace_file(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if !found.is_file() => return write(&File::options().write(true).open(path)?),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let target = end_of_links(std::path::absolute(path)?);
    let folder = target.parent().unwrap_or(&target);
    remove_abandoned_drafts(folder);
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder)?;
    // Where the file system has no locks, no other process can take this for abandoned either.
    draft.as_file().lock().ok();
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    // A folder that may be written to need not be readable.
    sync(folder)
        .or_else(|error| if error.kind() == ErrorKind::PermissionDenied { Ok(()) } else { Err(error) })
}

/// The last link may lead to a file that is not there yet. The caller has ruled a loop out.
fn end_of_links(path: PathBuf) -> PathBuf {
    match fs::read_link(&path) {
        Ok(target) => end_of_links(path.with_file_name("").join(target)),
        Err(_) => path,
    }
}

/// A draft is locked for as long as its writer lives.
fn remove_abandoned_drafts(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && File::open(entry.path()).is_ok_and(|draft| draft.try_lock().is_ok())
        {
            fs::remove_file(entry.path()).ok();
        }
    }
}
