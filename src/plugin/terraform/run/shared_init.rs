//! Lets the Modules of one execution that need the same providers share one `init`.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, TryLockError};
use std::time::{Duration, Instant};

use super::lock_file::installed_packages;
use super::workdir::{ALIASES_FILE, LOCK_FILE, OVERRIDE_FILE, PROVIDERS, read_file};
use super::{Initialised, Run};
use crate::model::{BlobId, Context, Error, Result, locked};
use crate::plugin::terraform::config::provider_needs;

const LIFE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(2);

/// By a hash of all that goes into each.
#[derive(Default)]
pub struct SharedInits(Mutex<HashMap<String, (Instant, Arc<Slot>)>>);

/// It is locked while its `init` runs.
type Slot = Mutex<Option<Installed>>;

struct Installed {
    lock_file: Option<Vec<u8>>,
    /// Each package's place in the module, and where it really is.
    packages: Vec<(PathBuf, PathBuf)>,
}

impl SharedInits {
    fn slot(&self, key: BlobId) -> Arc<Slot> {
        let mut all = locked(&self.0);
        all.retain(|_, (made, _)| made.elapsed() < LIFE);
        Arc::clone(&all.entry(key.0).or_insert_with(|| (Instant::now(), Arc::default())).1)
    }
}

impl Run<'_, '_> {
    /// For a module with no state yet. Also returns whether it has done without an `init` of its own.
    pub fn init_or_borrow(&mut self, execution_id: &str) -> Result<(Initialised, bool)> {
        let Some(slot) = self.sharing_key(execution_id).map(|key| self.machine.shared_inits.slot(key)) else {
            return Ok((self.init(false)?, false));
        };
        let mut installed = loop {
            match slot.try_lock() {
                Ok(installed) => break installed,
                Err(TryLockError::Poisoned(installed)) => break installed.into_inner(),
                Err(TryLockError::WouldBlock) if self.host.stop_requested().is_some() => {
                    return Err(Error::cancelled());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
            }
        };
        let Some(borrowed) = &*installed else {
            let initialised = self.init(false)?;
            *installed = Installed::in_module(&self.module(), &self.workdir.run());
            return Ok((initialised, false));
        };
        borrowed.put_into(&self.module()).context(|| "cannot link the providers")?;
        drop(installed);
        Ok((self.take_as_initialised(None)?, true))
    }

    /// Selecting versions is the same for both only within one execution.
    fn sharing_key(&self, execution_id: &str) -> Option<BlobId> {
        let (values, module) = (&self.values, self.module());
        let is_plain =
            values.backend_name.is_none() && values.workspace().is_none() && !values.provider_upgrade;
        if !is_plain
            || self.recorder.resources() > 0
            || !self.engine.version.has_json_output()
            || !self.engine.providers.is_empty()
        {
            return None;
        }
        // A module whose lock file cannot be read gets an `init` of its own, which says so.
        let lock_file = self.lock_file().ok()?.map(|content| BlobId::of(&content));
        let of_module = (provider_needs(&module, &[OVERRIDE_FILE, ALIASES_FILE])?, lock_file);
        let of_node = (&values.options, values.providers.names().collect::<Vec<_>>(), &values.environment);
        let key = serde_json::json!([execution_id, self.engine.program, of_module, of_node]);
        Some(BlobId::of(key.to_string().as_bytes()))
    }
}

impl Installed {
    /// None if a package would not outlast the run.
    fn in_module(module: &Path, run: &Path) -> Option<Self> {
        let place = |package: PathBuf| {
            let real = package.canonicalize().ok().filter(|real| !real.starts_with(run))?;
            Some((package.strip_prefix(module).ok()?.to_owned(), real))
        };
        let packages = installed_packages(module)?.into_iter().map(place).collect::<Option<_>>()?;
        Some(Self { lock_file: read_file(&module.join(LOCK_FILE)).ok()?, packages })
    }

    fn put_into(&self, module: &Path) -> io::Result<()> {
        fs::remove_dir_all(module.join(PROVIDERS)).ok();
        for (place, real) in &self.packages {
            let link = module.join(place);
            link.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| symlink(real, link))?;
        }
        self.lock_file.iter().try_for_each(|content| fs::write(module.join(LOCK_FILE), content))
    }
}
