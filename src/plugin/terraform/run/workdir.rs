//! An instance's working folder.
//!
//! Its path never changes, because modules put it into their state. `run/` is built for each operation
//! and removed once everything in it is stored, so finding one means that a run was cut short.
//! Between runs only `.terraform` stays, as a cache of providers and child modules.

use std::collections::HashMap;
use std::io::{self, Cursor};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::model::{BlobId, Context, Host, Result};
use crate::plugin::terraform::engine::IMPLIED_MIRROR;
use crate::plugin::terraform::module::{Snapshot, is_engine_file};
use crate::plugin::terraform::state::StatePlace;
use crate::source::archive;

pub const VAR_FILE: &str = "kedge.tfvars.json";
pub const OVERRIDE_FILE: &str = "zz_kedge_override.tf.json";
const MANIFEST: &str = "manifest.json";

/// The lock file, and what the module itself wrote into its tree. Gone, these would show as drift.
#[derive(Clone, Serialize, Deserialize)]
pub struct WrittenFiles {
    archive: BlobId,
    /// The source that they were written into.
    snapshot: Snapshot,
}

/// All that is needed to pick up a run whose kedge has died.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub snapshot: Snapshot,
    pub place: StatePlace,
}

pub struct Workdir {
    folder: PathBuf,
}

impl Workdir {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn run(&self) -> PathBuf {
        self.folder.join("run")
    }

    /// Where the engine runs.
    pub fn module(&self, snapshot: &Snapshot) -> PathBuf {
        self.tree().join(&snapshot.module).components().collect()
    }

    fn tree(&self) -> PathBuf {
        self.run().join("source")
    }

    fn cache(&self) -> PathBuf {
        self.folder.join("cache")
    }

    /// Writes a file of kedge's own, outside the module's tree.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.run().join(name);
        write_file(&path, content).map(|()| path)
    }

    pub fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        self.write(MANIFEST, serde_json::to_vec(manifest).context(|| "cannot describe the run")?).map(drop)
    }

    /// There is one from just before the engine can first change anything.
    pub fn manifest(&self) -> Option<Manifest> {
        serde_json::from_slice(&fs::read(self.run().join(MANIFEST)).ok()?).ok()
    }

    pub fn build(&self, snapshot: &Snapshot, written: Option<&WrittenFiles>, host: &dyn Host) -> Result<()> {
        let mut folders = fs::DirBuilder::new();
        folders.recursive(true).mode(0o700).create(self.run()).context(|| self.cannot("create"))?;
        archive::unpack(Cursor::new(host.read_blob(&snapshot.archive)?), &self.tree())?;
        match written {
            Some(written) if written.snapshot.has_same_files(snapshot) => {
                archive::unpack(Cursor::new(host.read_blob(&written.archive)?), &self.tree())?;
            }
            Some(written) => {
                let aside = self.run().join("written");
                archive::unpack(Cursor::new(host.read_blob(&written.archive)?), &aside)?;
                let moves =
                    [(aside.join(&written.snapshot.module), self.module(snapshot)), (aside, self.tree())];
                moves
                    .iter()
                    .try_for_each(|(from, to)| fill_gaps(from, to))
                    .context(|| self.cannot("restore"))?;
            }
            None => {}
        }
        fs::rename(self.cache(), self.module(snapshot).join(".terraform")).ok();
        Ok(())
    }

    /// So that the next `init` fetches child modules again.
    pub fn forget_child_modules(&self) -> Result<()> {
        remove(&self.cache().join("modules")).context(|| self.cannot("clean"))
    }

    /// Stores every file of the tree that is not as the source has it.
    pub fn capture(&self, manifest: &Manifest, host: &dyn Host) -> Result<WrittenFiles> {
        let Manifest { snapshot, place } = manifest;
        let shipped =
            checksums(&host.read_blob(&snapshot.archive)?).context(|| "cannot read the stored source")?;
        let (tree, module) = (self.tree(), self.module(snapshot));
        let state = place.file(&module);
        let backup = state.iter().map(|state| state.with_added_extension("backup"));
        let ours: Vec<PathBuf> =
            (iter::once(OVERRIDE_FILE).chain([IMPLIED_MIRROR]).map(|name| module.join(name)))
                .chain(backup)
                .chain(state.clone())
                .collect();
        let keep = |relative: &Path| {
            let path = tree.join(relative);
            let unchanged = |shipped: &u32| {
                path.is_symlink() || fs::read(&path).is_ok_and(|content| checksum(&content) == *shipped)
            };
            !is_engine_file(relative)
                && !ours.contains(&path)
                && !shipped.get(relative).is_some_and(unchanged)
        };
        let archive = host.write_blob(&archive::pack(&tree, &keep)?)?;
        Ok(WrittenFiles { archive, snapshot: snapshot.clone() })
    }

    /// Removes `run/`, and with it every secret that was written in clear.
    pub fn clear(&self, snapshot: Option<&Snapshot>) -> Result<()> {
        let clear = || {
            remove(&self.run().join(MANIFEST))?;
            if let Some(cache) = snapshot.map(|snapshot| self.module(snapshot).join(".terraform")) {
                // This one holds the backend's settings, credentials included.
                remove(&cache.join("terraform.tfstate"))?;
                fs::rename(cache, self.cache()).ok();
            }
            remove(&self.run())
        };
        clear().context(|| self.cannot("clean"))
    }

    pub fn delete(&self) -> Result<()> {
        remove(&self.folder).context(|| self.cannot("remove"))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} the working folder {}", self.folder.display())
    }
}

pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.context(|| format!("cannot write {}", path.display()))
}

/// Moves files over, except where the new source has its own.
fn fill_gaps(from: &Path, to: &Path) -> io::Result<()> {
    let files: Vec<_> =
        WalkDir::new(from).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()).collect();
    for file in files {
        let target = to.join(file.path().strip_prefix(from).map_err(io::Error::other)?);
        if target.symlink_metadata().is_err()
            && target.parent().is_none_or(|folder| fs::create_dir_all(folder).is_ok())
        {
            fs::rename(file.path(), target)?;
        } else {
            fs::remove_file(file.path())?;
        }
    }
    Ok(())
}

fn checksums(zip: &[u8]) -> zip::result::ZipResult<HashMap<PathBuf, u32>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip))?;
    let mut checksums = HashMap::new();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index)?;
        if !entry.is_dir() {
            checksums.extend(entry.enclosed_name().map(|name| (name, entry.crc32())));
        }
    }
    Ok(checksums)
}

fn checksum(content: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(content);
    crc.sum()
}

fn remove(path: &Path) -> io::Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
