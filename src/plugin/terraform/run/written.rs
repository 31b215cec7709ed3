//! What a run adds to its source: the lock file, child modules, and files that the module wrote.
//!
//! Gone, these would show as drift; left on disk, they would hold secrets in clear. So they are stored
//! after each run, as a tar with their exact names, modes and links, and restored before the next.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::workdir::{CHILD_MODULES, GENERATED_PREFIXES, LOCK_FILE, Manifest, PROVIDERS, Workdir};
use crate::model::{BlobId, Context, Host, Level, Result};
use crate::plugin::terraform::engine::IMPLIED_MIRROR;
use crate::plugin::terraform::module::{Snapshot, is_engine_file};
use crate::source::archive;

const DATA_FOLDER: &str = ".terraform";
/// Each run makes these again, or finds them on disk.
const MADE_BY_INIT: [&str; 5] =
    [PROVIDERS, ".terraform/plugins", ".terraform/plugin_path", ".terraform/environment", IMPLIED_MIRROR];

/// A file as the source has it.
#[derive(PartialEq)]
struct Shipped {
    checksum: u32,
    is_executable: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WrittenFiles {
    pub archive: BlobId,
    /// The source that they were written into.
    snapshot: Snapshot,
}

#[derive(Clone, Copy)]
pub enum Part {
    All,
    ButChildModules,
    /// The lock file and the child modules.
    Dependencies,
    /// Those that are empty in the folder, as a power cut leaves a file that was not synced.
    Emptied,
}

impl WrittenFiles {
    pub fn capture(
        workdir: &Workdir,
        Manifest { snapshot, place, state_links, .. }: &Manifest,
        host: &dyn Host,
    ) -> Result<Self> {
        // After a crash.
        workdir.restore_providers(snapshot)?;
        let (root, module) = (workdir.tree(), workdir.module(snapshot));
        let mut shipped = HashMap::new();
        for (zip, top) in workdir.archives(snapshot) {
            let sums = checksums(&host.read_blob(zip)?).context(|| "cannot read the stored source")?;
            shipped.extend(sums.into_iter().map(|(name, sum)| (top.join(name), sum)));
        }
        let mut ours: Vec<PathBuf> = MADE_BY_INIT.iter().map(|name| module.join(name)).collect();
        ours.extend(
            place.file(&module).into_iter().flat_map(|state| [state.with_added_extension("backup"), state]),
        );
        ours.extend(state_links.iter().cloned());
        let is_kept = |entry: &DirEntry| {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
            let is_clone_data = path.ends_with(".git") && path.starts_with(module.join(CHILD_MODULES));
            let is_generated = GENERATED_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
            // Modules like to put what they build into `.terraform`, since git ignores that.
            let is_of_engine = is_engine_file(path) && path != module.join(DATA_FOLDER);
            !is_of_engine && !is_clone_data && !is_generated && !ours.iter().any(|ours| ours == path)
        };
        let is_as_shipped = |entry: &DirEntry| -> io::Result<bool> {
            let shipped = shipped.get(entry.path());
            let Some(shipped) = shipped.filter(|_| entry.file_type().is_file()) else {
                return Ok(shipped.is_some() || entry.path() == module.join(DATA_FOLDER));
            };
            let mode = entry.path().metadata()?.permissions().mode();
            Ok(*shipped
                == Shipped {
                    checksum: checksum(&fs::read(entry.path())?),
                    is_executable: is_executable(mode),
                })
        };

        let mut tar = tar::Builder::new(Vec::new());
        for entry in WalkDir::new(&root).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_kept) {
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let name = path.and_then(|path| path.strip_prefix(&root).ok()).unwrap_or(&root).to_owned();
            let kept = entry.map_err(io::Error::from).and_then(|entry| match is_as_shipped(&entry)? {
                true => Ok(()),
                false => append(&mut tar, &name, &entry),
            });
            let cannot = || format!("cannot keep {}", name.display());
            match kept {
                // The module has locked that file away or removed it, so a second try would fail as well.
                Err(cause)
                    if matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) =>
                {
                    host.log(Level::Warning, &format!("{}: {cause}", cannot()));
                }
                kept => kept.context(cannot)?,
            }
        }
        let archive = host.write_blob(&tar.into_inner().context(|| "cannot pack the module's files")?)?;
        Ok(Self { archive, snapshot: snapshot.clone() })
    }

    pub fn is_of(&self, snapshot: &Snapshot) -> bool {
        self.snapshot.seems_the_same(snapshot)
    }

    /// Lets them replace the files of `snapshot`, which differs from their own source only in what a node adds.
    pub fn taken_over_by(self, snapshot: &Snapshot) -> Self {
        Self { snapshot: snapshot.clone(), ..self }
    }

    /// After a crash. The files that kedge puts into a working folder are not synced, and captured empty they
    /// would replace the source's in every later run.
    pub fn refill_emptied(
        earlier: Option<&Self>,
        workdir: &Workdir,
        snapshot: &Snapshot,
        host: &dyn Host,
    ) -> Result<()> {
        earlier.map_or(Ok(()), |earlier| earlier.restore(workdir, snapshot, Part::Emptied, host))?;
        for (zip, top) in workdir.archives(snapshot) {
            let zip = host.read_blob(zip)?;
            let refill = || -> zip::result::ZipResult<()> {
                let mut zip = zip::ZipArchive::new(Cursor::new(&zip))?;
                for index in 0..zip.len() {
                    let mut entry = zip.by_index(index)?;
                    let path = top.join(&*entry.name()?);
                    if entry.size() > 0 && is_empty_file(&path) {
                        io::copy(&mut entry, &mut fs::File::create(path)?)?;
                    }
                }
                Ok(())
            };
            refill().context(|| "cannot repair the working folder")?;
        }
        Ok(())
    }

    /// The lock file that the run has ended with, whether it wrote that or the source had it.
    pub fn lock_file(&self, workdir: &Workdir, host: &dyn Host) -> Result<Option<Vec<u8>>> {
        let (path, mut content) = (workdir.module(&self.snapshot).join(LOCK_FILE), Vec::new());
        let cannot = || "cannot read the lock file of the last apply";
        let mut tar = tar::Archive::new(Cursor::new(host.read_blob(&self.archive)?));
        for entry in tar.entries().context(cannot)? {
            let mut entry = entry.context(cannot)?;
            if workdir.tree().join(entry.path().context(cannot)?) == path
                && entry.header().entry_type().is_file()
            {
                return entry.read_to_end(&mut content).context(cannot).map(|_| Some(content));
            }
        }
        for zip in self.snapshot.added.iter().chain([&self.snapshot.archive]) {
            let name = self.snapshot.module.join(LOCK_FILE);
            if let Some(content) = archive::read_file(&host.read_blob(zip)?, &name.to_string_lossy())? {
                return Ok(Some(content));
            }
        }
        Ok(None)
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
                    Part::Emptied => is_empty_file(&path),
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

fn checksums(zip: &[u8]) -> zip::result::ZipResult<HashMap<PathBuf, Shipped>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip))?;
    let mut checksums = HashMap::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        let shipped =
            Shipped { checksum: entry.crc32(), is_executable: entry.unix_mode().is_some_and(is_executable) };
        checksums.insert(PathBuf::from(&*entry.name()?), shipped);
    }
    Ok(checksums)
}

fn is_empty_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
}

fn is_executable(mode: u32) -> bool {
    mode & 0o100 != 0
}

fn checksum(content: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(content);
    crc.sum()
}
