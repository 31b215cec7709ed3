//! What a run adds to its source: the lock file, child modules, and files that the module wrote.
//!
//! Gone, these would show as drift; left on disk, they would hold secrets in clear. So they are stored
//! after each run, as a tar with their exact names, modes and links, and restored before the next.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Cursor};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::workdir::{ALIASES_FILE, CHILD_MODULES, LOCK_FILE, Manifest, OVERRIDE_FILE, Workdir};
use crate::model::{BlobId, Context, Host, Level, Result};
use crate::plugin::terraform::engine::IMPLIED_MIRROR;
use crate::plugin::terraform::module::{Snapshot, is_engine_file};

#[derive(Clone, Serialize, Deserialize)]
pub struct WrittenFiles {
    archive: BlobId,
    /// The source that they were written into.
    snapshot: Snapshot,
}

#[derive(Clone, Copy)]
pub enum Part {
    All,
    ButChildModules,
    /// The lock file and the child modules.
    Dependencies,
}

impl WrittenFiles {
    pub fn capture(
        workdir: &Workdir,
        Manifest { snapshot, place, .. }: &Manifest,
        host: &dyn Host,
    ) -> Result<Self> {
        // After a crash.
        workdir.restore_lock_file(snapshot);
        let shipped =
            checksums(&host.read_blob(&snapshot.archive)?).context(|| "cannot read the stored source")?;
        let (root, source, module) = (workdir.tree(), workdir.source(), workdir.module(snapshot));
        let mut ours =
            vec![module.join(OVERRIDE_FILE), module.join(ALIASES_FILE), module.join(IMPLIED_MIRROR)];
        ours.extend(
            place.file(&module).into_iter().flat_map(|state| [state.with_added_extension("backup"), state]),
        );
        let is_kept = |entry: &DirEntry| {
            let path = entry.path();
            let is_clone_data = path.ends_with(".git") && path.starts_with(module.join(CHILD_MODULES));
            !is_engine_file(path) && !is_clone_data && !ours.iter().any(|ours| ours == path)
        };
        let is_as_shipped = |entry: &DirEntry| {
            let shipped = entry.path().strip_prefix(&source).ok().and_then(|path| shipped.get(path));
            shipped.is_some_and(|sum| {
                !entry.file_type().is_file()
                    || fs::read(entry.path()).is_ok_and(|content| checksum(&content) == *sum)
            })
        };

        let mut tar = tar::Builder::new(Vec::new());
        let walks = [root.clone(), module.join(CHILD_MODULES)]
            .map(|top| WalkDir::new(top).min_depth(1).sort_by_file_name());
        for entry in walks.into_iter().flat_map(|walk| walk.into_iter().filter_entry(is_kept)).flatten() {
            let name = entry.path().strip_prefix(&root).unwrap_or(entry.path());
            if !is_as_shipped(&entry)
                && let Err(cause) = append(&mut tar, name, &entry)
            {
                host.log(Level::Warning, &format!("cannot keep {}: {cause}", name.display()));
            }
        }
        let archive = host.write_blob(&tar.into_inner().context(|| "cannot pack the module's files")?)?;
        Ok(Self { archive, snapshot: snapshot.clone() })
    }

    /// Into another source they only fill gaps, and follow the module to its new folder.
    pub fn restore(&self, workdir: &Workdir, snapshot: &Snapshot, part: Part, host: &dyn Host) -> Result<()> {
        let (old_module, module) = (workdir.module(&self.snapshot), workdir.module(snapshot));
        let same_source = self.snapshot.has_same_files(snapshot);
        let mut tar = tar::Archive::new(Cursor::new(host.read_blob(&self.archive)?));
        tar.set_preserve_mtime(false);
        let mut unpack = || -> io::Result<()> {
            for entry in tar.entries()? {
                let mut entry = entry?;
                let old = workdir.tree().join(entry.path()?);
                let path =
                    old.strip_prefix(&old_module).map_or_else(|_| old.clone(), |inside| module.join(inside));
                let is_child_module = path.starts_with(module.join(CHILD_MODULES));
                let is_wanted = match part {
                    Part::All => true,
                    Part::ButChildModules => !is_child_module,
                    Part::Dependencies => is_child_module || path == module.join(LOCK_FILE),
                };
                if is_wanted && (same_source || path.symlink_metadata().is_err()) {
                    match path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| entry.unpack(&path))
                    {
                        // The new source has a file where a folder was.
                        Err(error)
                            if [io::ErrorKind::NotADirectory, io::ErrorKind::AlreadyExists]
                                .contains(&error.kind()) => {}
                        unpacked => drop(unpacked?),
                    }
                }
            }
            Ok(())
        };
        unpack().context(|| "cannot restore the files that the module wrote")
    }
}

/// Without times or owners, so that the same files make the same archive. Sockets and pipes are left out.
fn append(tar: &mut tar::Builder<Vec<u8>>, name: &Path, entry: &DirEntry) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    let (kind, mode) = (entry.file_type(), entry.path().symlink_metadata()?.permissions().mode() & 0o777);
    header.set_mode(if kind.is_dir() { mode | 0o700 } else { mode });
    header.set_size(0);
    if kind.is_symlink() {
        header.set_entry_type(tar::EntryType::Symlink);
        tar.append_link(&mut header, name, fs::read_link(entry.path())?)
    } else if kind.is_dir() {
        header.set_entry_type(tar::EntryType::Directory);
        tar.append_data(&mut header, name, io::empty())
    } else if kind.is_file() {
        let content = fs::read(entry.path())?;
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, name, content.as_slice())
    } else {
        Ok(())
    }
}

fn checksums(zip: &[u8]) -> zip::result::ZipResult<HashMap<PathBuf, u32>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip))?;
    let mut checksums = HashMap::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        checksums.extend(entry.enclosed_name().map(|name| (name, entry.crc32())));
    }
    Ok(checksums)
}

fn checksum(content: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(content);
    crc.sum()
}
