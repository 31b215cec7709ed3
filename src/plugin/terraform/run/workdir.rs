//! An instance's working folder.
//!
//! Its path never changes, because modules put it into their state. `run/` is built for each operation
//! and removed once everything in it is stored, so finding one means that a run was cut short.
//! Between runs only the installed providers stay.

use std::fs;
use std::io::{self, Cursor};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{BlobId, Context, Host, Result};
use crate::plugin::terraform::module::Snapshot;
use crate::plugin::terraform::state::StatePlace;
use crate::process::Files;
use crate::source::archive;

pub const VAR_FILE: &str = "kedge.tfvars.json";
pub const OVERRIDE_FILE: &str = "zz_kedge_override.tf.json";
pub const ALIASES_FILE: &str = "zz_kedge_providers.tf.json";
pub const CHILD_MODULES: &str = ".terraform/modules";
/// What the engine writes when it cannot write the state where it belongs.
pub const ERRORED_STATE: &str = "errored.tfstate";
pub const PROVIDERS: &str = ".terraform/providers";
pub const LOCK_FILE: &str = ".terraform.lock.hcl";
const MANIFEST: &str = "manifest.json";

/// All that is needed to pick up a run whose kedge has died.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub snapshot: Snapshot,
    pub place: StatePlace,
    /// The stored state from before the run.
    pub started_from: Option<BlobId>,
    /// Whether there will be nothing to store.
    #[serde(default)]
    pub only_looks: bool,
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

    /// All that a module writes under here is kept. It begins above the source, for those that write to `../`.
    pub fn tree(&self) -> PathBuf {
        self.run().join("tree")
    }

    pub fn source(&self) -> PathBuf {
        self.tree().join("of/source")
    }

    /// Where the engine runs.
    pub fn module(&self, snapshot: &Snapshot) -> PathBuf {
        self.source().join(&snapshot.module).components().collect()
    }

    /// Of the command that changes the state. No other command overwrites its output.
    pub fn changing_command(&self) -> Files {
        Files(self.run().join("change"))
    }

    pub fn other_command(&self) -> Files {
        Files(self.run().join("command"))
    }

    /// Where an `errored.tfstate` stays until its state is back where it belongs.
    pub fn kept_errored_state(&self) -> PathBuf {
        self.folder.join(ERRORED_STATE)
    }

    /// Where the lock file is while the engine has one with no checksums.
    pub(super) fn whole_lock_file(&self) -> PathBuf {
        self.run().join("lock.hcl")
    }

    pub(super) fn restore_lock_file(&self, snapshot: &Snapshot) {
        fs::rename(self.whole_lock_file(), self.module(snapshot).join(LOCK_FILE)).ok();
    }

    pub fn plan_file(&self) -> PathBuf {
        self.run().join("plan")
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

    pub fn build(&self, snapshot: &Snapshot, host: &dyn Host) -> Result<()> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.run())
            .context(|| self.cannot("create"))?;
        archive::unpack(Cursor::new(host.read_blob(&snapshot.archive)?), &self.source())?;
        let module = self.module(snapshot);
        fs::create_dir(module.join(".terraform")).context(|| self.cannot("create"))?;
        fs::rename(self.folder.join("providers"), module.join(PROVIDERS)).ok();
        Ok(())
    }

    /// Removes `run/`, and with it every secret that was written in clear. Providers are worth keeping
    /// only from an `init` that is known to have ended.
    pub fn clear(&self, initialised: Option<&Snapshot>) -> Result<()> {
        if let Some(snapshot) = initialised {
            fs::rename(self.module(snapshot).join(PROVIDERS), self.folder.join("providers")).ok();
        }
        remove(&self.run().join(MANIFEST)).and_then(|()| remove(&self.run())).context(|| self.cannot("clean"))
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

fn remove(path: &Path) -> io::Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
