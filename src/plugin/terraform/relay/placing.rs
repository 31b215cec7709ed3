//! Puts a relay in the place of each of a module's providers, for the length of one engine command.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::cache::{Cache, drop_oldest};
use super::listener::private_folder;
use super::{PROGRAM_PREFIX, PROVIDER_LINK, SETTINGS_FILE, Settings};
use crate::plugin::terraform::config::TypesInUse;

/// A private folder makes the engine's certificates needless, and they take a quarter of a small command. A relay
/// is too short-lived for its allocator's huge pages to pay.
const SAVINGS: [(&str, &str); 2] = [("TF_DISABLE_PLUGIN_TLS", "1"), ("MIMALLOC_ALLOW_THP", "0")];

const REAL: &str = "providers";
/// A link to the folder with the sockets, whose path must be short.
const SOCKETS: &str = "sockets";
const MOST_BINARIES: usize = 3;
const SPARE_ROOM: u64 = 1 << 30;

/// One installed provider.
pub struct Package {
    /// Its folder among the module's providers.
    pub folder: PathBuf,
    /// The folder for its schemas, which is named by its checksum.
    pub cache: PathBuf,
}

/// The relays of one engine command.
pub struct Relays {
    pub packages: Vec<Package>,
    /// The folder that keeps kedge's binary for them.
    pub binaries: PathBuf,
    /// None if they are not known.
    pub types: Option<TypesInUse>,
    /// Whether the engine starts nothing but relays, so that no other process inherits its environment.
    pub are_only_children: bool,
    /// Whether a process that has planned may serve the same settings again.
    pub reuses_configured: bool,
}

impl Relays {
    /// Returns what is to be added to the engine's environment. `is_set` says which variables it has already.
    pub fn variables(&self, is_set: impl Fn(&str) -> bool) -> Vec<(&'static str, &'static str)> {
        let may_be_given =
            self.are_only_children && self.packages.iter().all(|own| Cache::has_relayed(&own.cache));
        SAVINGS.into_iter().filter(|(name, _)| may_be_given && !is_set(name)).collect()
    }

    /// Moves the folder `providers` into `aside`, and makes one with the same names in which each program leads to a
    /// relay. A module can list that folder, so the relays' own files stay out of it. After an error, `take_away`
    /// must still be called.
    pub fn put_in_place(&self, providers: &Path, aside: &Path, variables: &[(&str, &str)]) -> io::Result<()> {
        let kedge = kept_binary(&self.binaries)?;
        let programs = self
            .packages
            .iter()
            .map(|package| program_in(&package.folder))
            .collect::<io::Result<Vec<_>>>()?;
        fs::create_dir_all(aside)?;
        let aside = aside.canonicalize()?;
        let sockets = private_folder()?;
        symlink(&sockets, aside.join(SOCKETS))?;
        fs::rename(providers, aside.join(REAL))?;
        for (number, (Package { folder, cache }, program)) in self.packages.iter().zip(programs).enumerate() {
            let inside = folder.strip_prefix(providers).map_err(io::Error::other)?;
            let (real, relay) =
                (aside.join(REAL).join(inside).canonicalize()?, aside.join(number.to_string()));
            fs::create_dir_all(&relay)?;
            symlink(&kedge, relay.join(&program))?;
            symlink(real.join(&program), relay.join(PROVIDER_LINK))?;
            let own_variables = variables.iter().map(|(name, _)| (*name).to_owned()).collect();
            let settings = Settings {
                cache: cache.clone(),
                types: self.types.clone(),
                own_variables,
                sockets: sockets.clone(),
                reuses_configured: self.reuses_configured,
            };
            fs::write(relay.join(SETTINGS_FILE), serde_json::to_vec(&settings)?)?;
            fs::create_dir_all(folder)?;
            // OpenTofu leaves this beside each package.
            let lock = inside.with_extension("lock");
            if aside.join(REAL).join(&lock).try_exists()? {
                File::create(providers.join(lock))?;
            }
            for entry in fs::read_dir(&real)? {
                let name = entry?.file_name();
                symlink(if *name == *program { &relay } else { &real }.join(&name), folder.join(name))?;
            }
        }
        Ok(())
    }
}

/// Does nothing if no relay is in place.
pub fn take_away(providers: &Path, aside: &Path) -> io::Result<()> {
    if aside.join(REAL).try_exists()? {
        if providers.try_exists()? {
            fs::remove_dir_all(providers)?;
        }
        fs::rename(aside.join(REAL), providers)?;
    }
    if let Ok(sockets) = fs::read_link(aside.join(SOCKETS)) {
        // A restart of the machine may have removed it.
        fs::remove_dir_all(sockets).ok();
    }
    if aside.try_exists()? { fs::remove_dir_all(aside) } else { Ok(()) }
}

/// Returns this binary's twin in the home, which an upgrade of kedge does not take from a running apply.
fn kept_binary(binaries: &Path) -> io::Result<PathBuf> {
    let own = std::env::current_exe()?.canonicalize()?;
    let about = fs::metadata(&own)?;
    let folder = binaries.join(format!("{}-{}-{}", about.len(), about.mtime(), about.mtime_nsec()));
    let kept = folder.join("kedge");
    if !kept.try_exists()? {
        fs::create_dir_all(binaries)?;
        let turn = File::open(binaries)?;
        turn.lock()?;
        if !kept.try_exists()? {
            drop_oldest(binaries, MOST_BINARIES)?;
            fs::create_dir_all(&folder)?;
            if fs::hard_link(&own, &kept).is_err() {
                // On a disk that is nearly full, the room is needed for the state.
                let disk = rustix::fs::statvfs(binaries)?;
                if disk.f_bavail.saturating_mul(disk.f_frsize) < about.len() + SPARE_ROOM {
                    return Ok(own);
                }
                let copy = tempfile::NamedTempFile::new_in(&folder)?.into_temp_path();
                fs::copy(&own, &copy)?;
                File::open(&copy)?.sync_all()?;
                copy.persist(&kept)?;
            }
        }
    }
    kept.canonicalize()
}

/// With several candidates, it is left to the engine to choose.
fn program_in(package: &Path) -> io::Result<PathBuf> {
    let mut names = fs::read_dir(package)?.flatten().map(|entry| entry.file_name());
    let mut names = names.by_ref().filter(|name| name.to_string_lossy().starts_with(PROGRAM_PREFIX));
    let only = names.next().filter(|_| names.next().is_none());
    only.map(PathBuf::from).ok_or_else(|| io::Error::other("the package does not have exactly one program"))
}
