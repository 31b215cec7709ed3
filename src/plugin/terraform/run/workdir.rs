//! An instance's working folder.
//!
//! Its path never changes, because modules put it into their state. `run/` is built for each operation
//! and removed once everything in it is stored, so finding one means that a run was cut short.
//! Between runs only the installed providers stay.

use std::fs;
use std::io::{self, Cursor};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::{BlobId, Context, Host, Result};
use crate::plugin::terraform::module::Snapshot;
use crate::plugin::terraform::relay;
use crate::plugin::terraform::state::{Edit, StatePlace};
use crate::process::Files;
use crate::source::{archive, sync};

pub const VAR_FILE: &str = "kedge.tfvars.json";
pub const OVERRIDE_FILE: &str = "zz_kedge_override.tf.json";
pub const ALIASES_FILE: &str = "zz_kedge_providers.tf.json";
pub const CHILD_MODULES: &str = ".terraform/modules";
/// What the engine writes when it cannot write the state where it belongs.
pub const ERRORED_STATE: &str = "errored.tfstate";
pub const PROVIDERS: &str = ".terraform/providers";
pub const LOCK_FILE: &str = ".terraform.lock.hcl";
/// Turns the engine to an encrypted state file, for as long as it takes to decrypt that.
pub const DECRYPTION_FILE: &str = "zzz_kedge_decryption_override.tf.json";
/// How the names of the files that kedge writes into a module begin.
pub const GENERATED_PREFIXES: [&str; 2] = ["zz_kedge_", "zzz_kedge_"];
/// Where a source is unpacked, from the top of the working tree.
pub const SOURCE_IN_TREE: &str = "of/source";
const MANIFEST: &str = "manifest.json";
const EDITS: &str = "edits.json";

/// All that is needed to pick up a run whose kedge has died.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub snapshot: Snapshot,
    pub place: StatePlace,
    /// The stored state from before the run.
    pub started_from: Option<BlobId>,
    /// Whether there will be nothing to store.
    #[serde(default, rename = "only_looks")]
    pub read_only: bool,
    /// The hash of the encrypted state file that the run starts from.
    #[serde(default)]
    pub encrypted_seed: Option<BlobId>,
    /// The files with other Modules' outputs, which each run writes anew.
    #[serde(default)]
    pub state_links: Vec<PathBuf>,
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
        self.tree().join(SOURCE_IN_TREE)
    }

    /// Where the engine runs.
    pub fn module(&self, snapshot: &Snapshot) -> PathBuf {
        self.source().join(&snapshot.module).components().collect()
    }

    /// Returns the output files of the command that changes the state. No other command overwrites them.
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

    /// Where the providers are while relays stand in their place.
    pub(super) fn relays(&self) -> PathBuf {
        self.run().join("relays")
    }

    /// Puts the providers and their lock file back as they were before a command.
    pub(super) fn restore_providers(&self, snapshot: &Snapshot) -> Result<()> {
        relay::take_away(&self.module(snapshot).join(PROVIDERS), &self.relays())
            .context(|| self.cannot("put the providers back into"))?;
        let restored = fs::rename(self.whole_lock_file(), self.module(snapshot).join(LOCK_FILE));
        unless_absent(restored).map(drop).context(|| self.cannot("put the lock file back into"))
    }

    /// Whether a run has left anything that is not stored yet.
    pub fn has_run(&self) -> Result<bool> {
        self.run().try_exists().context(|| self.cannot("read"))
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
        self.write_json(MANIFEST, manifest, !manifest.read_only)
    }

    /// Notes edits of the state that are about to happen, and that the engine's log will not tell.
    pub fn note_edits(&self, edits: &[Edit]) -> Result<()> {
        if edits.is_empty() {
            Ok(())
        } else {
            self.write_json(EDITS, &[&self.edits()?, edits].concat(), true)
        }
    }

    pub fn edits(&self) -> Result<Vec<Edit>> {
        read_json(&self.run().join(EDITS)).map(Option::unwrap_or_default)
    }

    /// In one step, so that a kill leaves either the old file or the new one. With `is_durable`, so does a power cut.
    fn write_json(&self, name: &str, value: &impl Serialize, is_durable: bool) -> Result<()> {
        /// The run's, the instance's, the deployment's, and the one of all deployments.
        const NEW_FOLDERS: usize = 4;
        let content = serde_json::to_vec(value).context(|| "cannot describe the run")?;
        let (draft, run) = (self.write("draft.json", content)?, self.run());
        let sync = |path: &Path| if is_durable { sync(path) } else { Ok(()) };
        sync(&draft)
            .and_then(|()| fs::rename(&draft, run.join(name)))
            .and_then(|()| run.ancestors().take(NEW_FOLDERS).try_for_each(sync))
            .context(|| self.cannot("write to"))
    }

    /// There is one from just before the engine can first change anything.
    pub fn manifest(&self) -> Result<Option<Manifest>> {
        read_json(&self.run().join(MANIFEST))
    }

    /// Each archive of the source, with the folder that it is unpacked into.
    pub(super) fn archives<'a>(&self, snapshot: &'a Snapshot) -> Vec<(&'a BlobId, PathBuf)> {
        let surroundings = snapshot.surroundings.iter().map(|zip| (zip, self.tree()));
        let own = [&snapshot.archive].into_iter().chain(&snapshot.added).map(|zip| (zip, self.source()));
        surroundings.chain(own).collect()
    }

    pub fn build(&self, snapshot: &Snapshot, host: &dyn Host) -> Result<()> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.run())
            .context(|| self.cannot("create"))?;
        for (zip, top) in self.archives(snapshot) {
            archive::unpack(Cursor::new(host.read_blob(zip)?), &top)?;
        }
        let module = self.module(snapshot);
        fs::create_dir(module.join(".terraform")).context(|| self.cannot("create"))?;
        fs::rename(self.folder.join("providers"), module.join(PROVIDERS)).ok();
        Ok(())
    }

    /// Removes `run/`, and with it every secret that was written in clear. Providers are worth keeping
    /// only from an `init` that is known to have ended.
    pub fn clear(&self, initialised: Option<&Snapshot>) -> Result<()> {
        if let Some(snapshot) = initialised.filter(|snapshot| self.restore_providers(snapshot).is_ok()) {
            fs::rename(self.module(snapshot).join(PROVIDERS), self.folder.join("providers")).ok();
        }
        remove_file(&self.run().join(MANIFEST))?;
        unless_absent(fs::remove_dir_all(self.run())).map(drop).context(|| self.cannot("clean"))
    }

    pub fn delete(&self) -> Result<()> {
        unless_absent(fs::remove_dir_all(&self.folder)).map(drop).context(|| self.cannot("remove"))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} the working folder {}", self.folder.display())
    }
}

pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
    written.context(|| format!("cannot write {}", path.display()))
}

/// None only if there is no such file.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    unless_absent(fs::read(path)).context(|| format!("cannot read {}", path.display()))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = read_file(path)?.map(|content| serde_json::from_slice(&content)).transpose();
    parsed.context(|| format!("cannot read {}", path.display()))
}

/// A file that is not there is no error.
pub fn remove_file(path: &Path) -> Result<()> {
    unless_absent(fs::remove_file(path)).map(drop).context(|| format!("cannot remove {}", path.display()))
}

pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
