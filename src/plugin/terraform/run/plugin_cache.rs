//! Takes turns at the user's own plugin cache.
//!
//! An `init` rewrites a cached provider in place, even while another engine hashes or runs it. So only one `init`
//! has the cache at a time, and before its turn ends the module is linked to the home's copies instead.

use std::fs::{self, File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use super::Run;
use crate::model::{Context, Error, Level, Result};
use crate::plugin::terraform::engine::plugin_cache_dir;

const POLL: Duration = Duration::from_millis(10);

pub(super) struct LockedCache {
    /// With no link in its path.
    pub folder: PathBuf,
    /// On the folder itself, so it holds for every kedge that uses this cache, whatever its home.
    _lock: File,
}

impl Run<'_, '_> {
    /// None if the user has no cache.
    pub(super) fn lock_plugin_cache(&self) -> Result<Option<LockedCache>> {
        let Some(folder) = plugin_cache_dir(self.engine.version.flavor, &self.values.environment)? else {
            return Ok(None);
        };
        let folder = self.module().join(folder);
        let cannot = || format!("cannot use the plugin cache {}", folder.display());
        let lock = fs::create_dir_all(&folder).and_then(|()| File::open(&folder)).context(cannot)?;
        for tries in 0_u64.. {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).context(cannot),
                Err(TryLockError::WouldBlock) if self.host.stop_requested().is_some() => {
                    return Err(Error::cancelled());
                }
                Err(TryLockError::WouldBlock) if tries == 0 => {
                    self.host.log(Level::Info, "Waiting for another `init` to finish with the plugin cache");
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL),
            }
        }
        Ok(Some(LockedCache { folder: folder.canonicalize().context(cannot)?, _lock: lock }))
    }
}
