//! Where the files of one script's run are.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::model::{BlobId, Context, Request, Result};
use crate::plugin::Machine;
use crate::process;

pub const SOCKET_NAME: &str = "ctx";

pub struct Folder {
    /// For all that may hold a secret. It is removed when the run ends, or is recovered.
    pub run: PathBuf,
    /// For copies of the blueprint's files. A process that the script leaves, or a later operation, may
    /// still need them, so they stay until the same operation runs again.
    pub resources: PathBuf,
    /// Shared by the scripts of a deployment, whichever kedge runs them.
    pub working: PathBuf,
}

impl Folder {
    pub fn of(request: &Request, machine: &Machine) -> Self {
        // The operations of several relationships can run on one instance at once.
        let task = &BlobId::of(request.task.key.as_bytes()).0[..12];
        let instance = machine.instance_folder(request.deployment, &request.instance_id);
        Self {
            run: instance.join(format!("script-{task}")),
            resources: instance.join(format!("resources-{task}")),
            // No instance's folder has a dot in its name.
            working: machine.deployment_folder(request.deployment).join("scripts.work"),
        }
    }

    pub fn create(&self) -> Result<()> {
        remove_all(&self.resources)?;
        create_private(&self.run).and_then(|()| create_private(&self.working))
    }

    /// Of the shell that starts the script. The script inherits none of them, so a process that it
    /// leaves running does not make it seem alive.
    pub fn launcher(&self) -> process::Files {
        process::Files(self.run.join("launcher"))
    }

    pub fn stdout(&self) -> PathBuf {
        self.run.join("stdout")
    }

    pub fn stderr(&self) -> PathBuf {
        self.run.join("stderr")
    }

    /// A link to the socket's folder, if that had to be elsewhere.
    pub fn socket_link(&self) -> PathBuf {
        self.run.join("elsewhere")
    }

    /// Makes the folders on the way too.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.run.join(relative);
        path.parent().map_or(Ok(()), create_private)?;
        fs::write(&path, content).context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub fn remove(&self) -> Result<()> {
        if let Ok(elsewhere) = fs::read_link(self.socket_link()) {
            fs::remove_file(elsewhere.join(SOCKET_NAME)).ok();
            fs::remove_dir(elsewhere).ok();
        }
        remove_all(&self.run)
    }
}

pub fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .context(|| format!("cannot create {}", folder.display()))
}

fn remove_all(folder: &Path) -> Result<()> {
    let unless_absent =
        |error: io::Error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) };
    fs::remove_dir_all(folder)
        .or_else(unless_absent)
        .context(|| format!("cannot remove {}", folder.display()))
}
