//! What the machine that runs an operation provides: folders, and a way to fetch.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use super::terraform::SharedInits;
use crate::model::{Context, DeploymentKey, Host, Level, Result};
use crate::source::{Fetcher, PINS, Watch};

/// A `Machine` gives an operation what it needs of the computer that runs it: the home folder and a fetcher.
#[derive(Clone)]
pub struct Machine {
    pub home: PathBuf,
    pub fetcher: Fetcher,
    /// Whether engines reach their providers through relays.
    pub relays_providers: bool,
    pub(super) shared_inits: Arc<SharedInits>,
}

impl Machine {
    pub fn new(home: PathBuf, fetcher: Fetcher) -> Self {
        Self { home, fetcher, relays_providers: true, shared_inits: Arc::default() }
    }

    pub fn relaying(self, relays_providers: bool) -> Self {
        Self { relays_providers, ..self }
    }

    /// Downloaded engines and providers, shared by all deployments.
    pub fn tools(&self) -> PathBuf {
        self.home.join("tools")
    }

    /// The folder of a downloaded engine, provider or checker.
    pub(super) fn tool(&self, location: &str, sha256: Option<&str>, host: &dyn Host) -> Result<PathBuf> {
        self.fetcher.tool(location, sha256, &self.tools(), &self.home.join(PINS), &HostWatch(host))
    }

    /// Opened, and not locked yet.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let folder = self.home.join("locks");
        let file = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(name)));
        file.context(|| format!("cannot take a lock in {}", folder.display()))
    }

    pub fn deployment_folder(&self, deployment: DeploymentKey) -> PathBuf {
        self.home.join("work").join(deployment.0.to_string())
    }

    pub fn instance_folder(&self, deployment: DeploymentKey, instance_id: &str) -> PathBuf {
        // A node's name may be any text. The end of the id is random, which keeps the folders apart.
        const LONGEST: usize = 64;
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let name: String = instance_id.chars().map(plain).collect();
        self.deployment_folder(deployment).join(&name[name.len().saturating_sub(LONGEST)..])
    }
}

/// Lets a fetch report to, and be stopped by, an operation's host.
pub(super) struct HostWatch<'a>(pub &'a dyn Host);

impl Watch for HostWatch<'_> {
    fn note(&self, text: &str) {
        self.0.log(Level::Info, text);
    }

    fn stop_requested(&self) -> bool {
        self.0.stop_requested().is_some()
    }
}
