//! The module's lock file, and sparing the engine its checksums once kedge has checked them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hcl_edit::structure::{Block, Body};
use walkdir::{DirEntry, WalkDir};

use super::Run;
use super::workdir::{LOCK_FILE, PROVIDERS, write_file};
use crate::model::{Error, Result};
use crate::plugin::terraform::engine::packages;

const HASHES: &str = "hashes";
/// Host, namespace, type, version and platform.
pub(super) const PACKAGE_DEPTH: usize = 5;

impl Run<'_, '_> {
    /// Takes the checksums out, until `Workdir::restore_providers`, if every installed provider has one of its own.
    /// Otherwise the engine checks them, and says what is wrong. Returns whether it has taken them out.
    pub(super) fn lighten_lock_file(&self) -> Result<bool> {
        self.workdir.restore_providers(self.snapshot)?;
        let path = self.module().join(LOCK_FILE);
        let Some(mut lock) = self.verified_lock_file().filter(|_| self.engine.version.has_json_output())
        else {
            return Ok(false);
        };
        if fs::rename(&path, self.workdir.whole_lock_file()).is_err() {
            return Ok(false);
        }
        lock.get_blocks_mut("provider").for_each(|provider| drop(provider.body.remove_attribute(HASHES)));
        write_file(&path, lock.to_string()).map(|()| true)
    }

    /// Removes every provider that `init` may install anew: it would do so through the link, into the copy that others use.
    pub(super) fn keep_only_locked_providers(&self) {
        let module = self.module();
        let is_settled = !self.values.provider_upgrade && self.verified_lock_file().is_some();
        let kept = installed_packages(&module).filter(|_| is_settled).unwrap_or_default();
        let found = WalkDir::new(module.join(PROVIDERS)).min_depth(PACKAGE_DEPTH).max_depth(PACKAGE_DEPTH);
        let found: Vec<PathBuf> = found.into_iter().flatten().map(DirEntry::into_path).collect();
        for package in
            found.iter().filter(|package| !kept.contains(package) || !packages::is_runnable(package))
        {
            // Of a link, this removes only the link.
            fs::remove_dir_all(package).ok();
        }
    }

    /// Takes the checksums from a lock file that `init` has just made. With several, any may be another platform's.
    pub(super) fn note_checksums(&self, init_began: SystemTime) {
        let module = self.module();
        for provider in read(&module).iter().flat_map(|lock| lock.get_blocks("provider")) {
            let own: Vec<&str> = hashes(provider).filter(|hash| hash.starts_with("h1:")).collect();
            if let ([checksum], Some(package)) = (own.as_slice(), package(&module, provider)) {
                // Without the note, the package is hashed.
                packages::note_checksum(&package, checksum, init_began, self.machine).ok();
            }
        }
    }

    fn verified_lock_file(&self) -> Option<Body> {
        let module = self.module();
        let is_genuine = |provider: &Block| {
            let own = package(&module, provider)
                .and_then(|package| packages::checksum(&package, self.machine).ok());
            own.is_some_and(|own| hashes(provider).any(|hash| hash == own))
        };
        read(&module).filter(|lock| lock.get_blocks("provider").all(is_genuine))
    }
}

/// The folder of each provider that the lock file names, if it is installed.
pub fn installed_packages(module: &Path) -> Option<Vec<PathBuf>> {
    if !module.join(LOCK_FILE).exists() {
        return Some(Vec::new());
    }
    read(module)?.get_blocks("provider").map(|provider| package(module, provider)).collect()
}

/// The version of each provider that a lock file names, by its address without the host: each engine has its own.
pub fn provider_versions(lock_file: &[u8]) -> Result<BTreeMap<String, String>> {
    let lock = crate::plugin::terraform::config::parse(&String::from_utf8_lossy(lock_file));
    let lock = lock.ok_or_else(|| Error::new(format!("cannot read {LOCK_FILE}")))?;
    let entry = |provider: &Block| {
        let (_, name) = provider.labels.first()?.as_str().split_once('/')?;
        Some((name.to_owned(), provider.body.get_attribute("version")?.value.as_str()?.to_owned()))
    };
    Ok(lock.get_blocks("provider").filter_map(entry).collect())
}

fn hashes(provider: &Block) -> impl Iterator<Item = &str> {
    let listed = provider.body.get_attribute(HASHES).and_then(|hashes| hashes.value.as_array());
    listed.into_iter().flat_map(|listed| listed.iter()).filter_map(|hash| hash.as_str())
}

fn read(module: &Path) -> Option<Body> {
    let text = fs::read_to_string(module.join(LOCK_FILE)).ok()?;
    crate::plugin::terraform::config::parse(&text)
}

/// Of the one platform that is installed.
fn package(module: &Path, provider: &Block) -> Option<PathBuf> {
    let (address, version) =
        (provider.labels.first()?.as_str(), provider.body.get_attribute("version")?.value.as_str()?);
    let folder = module.join(PROVIDERS).join(address).join(version);
    if [address, version].iter().any(|part| part.starts_with('/') || part.contains("..")) {
        return None;
    }
    let mut platforms =
        fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    platforms.next().filter(|_| platforms.next().is_none())
}
