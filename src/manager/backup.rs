//! A whole home in one file: a tar.gz of the database, its key, `config.yaml` and the pinned checksums.
//!
//! All else in a home is a cache, or is rebuilt from the database.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::Manager;
use crate::home::{CONFIG, Home};
use crate::model::{Context, Error, Result};
use crate::source::{PINS, archive, replace_file, sync};
use crate::store::{DATABASE, Execution, KEY_FILE, Store};

const SETTINGS: [&str; 2] = [CONFIG, PINS];

impl Manager {
    /// Returns whether the file holds the key.
    pub fn create_backup(&self, file: &Path) -> Result<bool> {
        if file.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) && !is_backup(file) {
            return Err(Error::new(format!("{} exists, and is no backup", file.display()))
                .help("name another file, or remove this one"));
        }
        let home = &self.home.machine.home;
        let scratch = self.home.machine.fetcher.temp_dir()?;
        let database = scratch.path().join(DATABASE);
        self.store.copy_to(&database)?;
        for Execution { id, deployment_id, .. } in self.store.unsettled_executions(None)? {
            (self.home.warn)(&format!(
                "execution {id} is running on `{deployment_id}`: the backup lacks what it has not saved yet"
            ));
        }
        let key = Store::key_file(home);
        let mut parts = Vec::from_iter([database].into_iter().chain(key.clone()));
        for name in SETTINGS {
            parts.extend(is_there(&home.join(name))?.then(|| home.join(name)));
        }
        let write = |out: &File| {
            let mut tar = tar::Builder::new(GzEncoder::new(out, Compression::fast()));
            for part in &parts {
                tar.append_path_with_name(part, part.file_name().unwrap_or_default())?;
            }
            tar.into_inner()?.finish().map(drop)
        };
        replace_file(file, write).context(|| format!("cannot write {}", file.display()))?;
        Ok(key.is_some())
    }
}

/// A look that fails must not pass for an absent file.
fn is_there(path: &Path) -> Result<bool> {
    path.try_exists().context(|| format!("cannot read {}", path.display()))
}

fn is_backup(file: &Path) -> bool {
    let starts_with_database = || -> io::Result<bool> {
        let mut tar = tar::Archive::new(GzDecoder::new(File::open(file)?));
        let first = tar.entries()?.next().transpose()?;
        Ok(first.is_some_and(|entry| entry.path().is_ok_and(|name| name == Path::new(DATABASE))))
    };
    starts_with_database().unwrap_or(false)
}

impl Home {
    /// Returns how many deployments the home now has.
    pub fn restore_backup(&self, file: &Path) -> Result<usize> {
        let home = &self.machine.home;
        if is_there(&home.join(DATABASE))?
            && !Store::open(home).and_then(|store| store.is_empty()).unwrap_or(false)
        {
            return Err(Error::new(format!("the home {} is not empty", home.display()))
                .help("set KEDGE_HOME to a new folder"));
        }
        let scratch = self.machine.fetcher.temp_dir()?;
        let not_a_backup = || format!("{} is not a whole kedge backup", file.display());
        let content = File::open(file).context(|| format!("cannot read {}", file.display()))?;
        archive::unpack(content, scratch.path()).map_err(|error| error.within(not_a_backup()))?;
        if !scratch.path().join(DATABASE).metadata().is_ok_and(|database| database.len() > 0) {
            return Err(Error::new(not_a_backup()).help("give a file that `kedge backup create` wrote"));
        }
        if Store::key_file(scratch.path()).is_some_and(|key| !key.exists()) {
            return Err(Error::new("the backup holds no key")
                .help("set KEDGE_SECRET_KEY, as it was when the backup was made"));
        }
        // Nothing is moved in until the database has opened with its key.
        let deployments = Store::open(scratch.path())?.deployments()?.len();

        let move_in = || -> io::Result<()> {
            for stale in [
                DATABASE.to_owned(),
                format!("{DATABASE}-wal"),
                format!("{DATABASE}-shm"),
                KEY_FILE.to_owned(),
            ] {
                fs::remove_file(home.join(stale)).ok();
            }
            for name in SETTINGS.into_iter().chain([KEY_FILE, DATABASE]) {
                if !scratch.path().join(name).try_exists()? || home.join(name).try_exists()? {
                    continue;
                }
                sync(&scratch.path().join(name))?;
                fs::set_permissions(
                    scratch.path().join(name),
                    std::os::unix::fs::PermissionsExt::from_mode(0o600),
                )?;
                fs::rename(scratch.path().join(name), home.join(name))?;
            }
            sync(home)
        };
        move_in().context(|| format!("cannot write to {}", home.display()))?;
        Ok(deployments)
    }
}
