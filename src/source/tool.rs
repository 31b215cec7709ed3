//! Keeps one checked, unpacked copy of each downloaded program.
//!
//! Every location has a shelf in the cache. On it, each copy is a folder named after the checksum of
//! its download, so no copy can pass for another. A folder appears whole, by a rename, and never changes.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::checksum::Checksum;
use super::content::Content;
use super::fetcher::{Fetcher, read_whole};
use super::http::Reply;
use super::pins::{Pin, has_changed};
use super::route::Route;
use super::small_file::LARGEST_SMALL_FILE;
use super::transfer::POLL_INTERVAL;
use super::tree::{self, MOST_BYTES, Writer};
use super::{Watch, archive, check_stop};
use crate::model::{Context, Error, Result};

const PLAIN_SUMS: &str = "SHA256SUMS";

/// The last download, which serves a request that names no checksum.
#[derive(Serialize, Deserialize)]
struct Latest {
    checksum: String,
    /// Of a local file, which people do replace under the same name.
    modified: Option<SystemTime>,
}

struct Shelf {
    folder: PathBuf,
    modified: Option<SystemTime>,
}

impl Fetcher {
    /// The folder of a program archive or bare executable, fetched once per `cache` however many ask at the same time.
    /// It is checked against `sha256`, or else against a sums file beside it, or else against its first download.
    pub fn tool(
        &self,
        location: &str,
        sha256: Option<&str>,
        cache: &Path,
        pins: &Path,
        watch: &dyn Watch,
    ) -> Result<PathBuf> {
        let (address, login) = Address::parse(location.trim())?;
        if matches!(&address, Address::Local(path) if path.is_relative()) {
            return Err(Error::new(format!("`{address}` is neither a URL nor an absolute path"))
                .help("give the full location of the program or its archive"));
        }
        let given = Checksum::from_setting(sha256)?;
        let shelf = Shelf::new(cache, &address);
        if let Some(folder) = shelf.find(given.as_ref()) {
            return Ok(folder);
        }
        let _lock = shelf.lock(watch)?;
        if let Some(folder) = shelf.find(given.as_ref()) {
            return Ok(folder);
        }
        let route = self.route(&address, login)?;
        self.stock(&shelf, &route, given, &Pin::of(&address, pins), watch).map_err(|error| route.blame(error))
    }

    fn stock(
        &self,
        shelf: &Shelf,
        route: &Route,
        given: Option<Checksum>,
        pin: &Pin,
        watch: &dyn Watch,
    ) -> Result<PathBuf> {
        watch.note(&format!("downloading {route}"));
        let mut file = self.open(route, MOST_BYTES, watch)?.required()?;
        let content = Content::of_file(&mut file)?;
        if !matches!(content, Content::Archive(_) | Content::Program) {
            return Err(Error::new(format!(
                "it is {}, not a program or a zip or tar archive",
                content.description()
            ))
            .help("give the direct download URL"));
        }
        let checksum = Checksum::of_file(&mut file)?;
        let expected = match given {
            Some(given) => Some((given, "sha256".to_owned())),
            None => self.published_checksum(route, watch)?,
        };
        match (expected, pin.read()?.or_else(|| Checksum::parse(&shelf.latest()?.checksum))) {
            (Some((expected, authority)), _) => checksum.must_match(&expected, &format!("`{authority}`"))?,
            (None, Some(first)) if first != checksum => return Err(has_changed(&first, &checksum)),
            (None, Some(_)) => {}
            (None, None) if route.address.is_plain_http_beyond_loopback() => {
                return Err(Error::new(
                    "it comes over plain HTTP with no checksum, so anyone on the way could replace it",
                )
                .help(
                    "use an `https://` URL, give its `sha256`, or list it in a `SHA256SUMS` file beside it",
                ));
            }
            (None, None) => {
                watch.note(&format!("{route} comes with no checksum, so it is pinned to {checksum}"))
            }
        }
        pin.set(&checksum)?;

        let folder = shelf.folder.join(checksum.to_string());
        if !folder.is_dir() {
            let staging = tree::private_folder_in(&shelf.folder)?;
            let unpacked = staging.path().join("unpacked");
            let mut writer = Writer::new(&unpacked, watch)?;
            match content {
                Content::Program => writer.copy(Path::new(&route.address.file_name()), file, true)?,
                _ => archive::extract(file, &mut writer)?,
            }
            writer.finish()?;
            finish_files(&unpacked)?;
            fs::rename(&unpacked, &folder).context(|| shelf.cannot_write())?;
        }
        shelf.record(&checksum)?;
        Ok(folder)
    }

    /// The checksum that a sums file beside the download gives for it, and that file's name.
    fn published_checksum(&self, route: &Route, watch: &dyn Watch) -> Result<Option<(Checksum, String)>> {
        let name = route.address.file_name();
        for sums_name in sums_names(&name) {
            let reply = self.open(&route.beside(&sums_name), LARGEST_SMALL_FILE, watch).map_err(|error| {
                error.within(format!("cannot check it against `{sums_name}`")).help("or give its `sha256`")
            });
            check_stop(watch)?;
            let Reply::Found(sums) = reply? else { continue };
            match Checksum::listed(&String::from_utf8_lossy(&read_whole(sums)?), &name) {
                Some(checksum) => return Ok(Some((checksum, sums_name))),
                None => watch.note(&format!("`{sums_name}` does not list `{name}`")),
            }
        }
        Ok(None)
    }
}

impl Shelf {
    fn new(cache: &Path, address: &Address) -> Self {
        let modified = match address {
            Address::Local(path) => fs::metadata(path).and_then(|file| file.modified()).ok(),
            _ => None,
        };
        let key = Checksum::of_text(&address.in_full()).to_string();
        Self { folder: cache.join(&key[..24]), modified }
    }

    fn find(&self, given: Option<&Checksum>) -> Option<PathBuf> {
        let latest = || {
            let latest = self.latest()?;
            let replaced = self.modified.is_some() && self.modified != latest.modified;
            Checksum::parse(&latest.checksum).filter(|_| !replaced)
        };
        Some(self.folder.join(given.cloned().or_else(latest)?.to_string())).filter(|folder| folder.is_dir())
    }

    fn latest(&self) -> Option<Latest> {
        serde_json::from_slice(&fs::read(self.latest_file()).ok()?).ok()
    }

    /// Needs no rename: a reader that meets half a record finds nothing, and waits for the lock.
    fn record(&self, checksum: &Checksum) -> Result<()> {
        let latest = Latest { checksum: checksum.to_string(), modified: self.modified };
        let json = serde_json::to_vec(&latest).context(|| self.cannot_write())?;
        fs::write(self.latest_file(), json).context(|| self.cannot_write())
    }

    /// Held until the file is dropped or the process dies.
    fn lock(&self, watch: &dyn Watch) -> Result<File> {
        let file = fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(self.folder.join("lock")))
            .context(|| self.cannot_write())?;
        loop {
            check_stop(watch)?;
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => thread::sleep(POLL_INTERVAL),
                Err(TryLockError::Error(error)) => return Err(error).context(|| self.cannot_write()),
            }
        }
    }

    fn latest_file(&self) -> PathBuf {
        self.folder.join("latest.json")
    }

    fn cannot_write(&self) -> String {
        format!("cannot write to the cache `{}`", self.folder.display())
    }
}

/// `NAME_VERSION_OS_ARCH.zip` is listed in `NAME_VERSION_SHA256SUMS`.
fn sums_names(download: &str) -> Vec<String> {
    let release = download.rsplitn(3, '_').nth(2);
    release.map(|release| format!("{release}_{PLAIN_SUMS}")).into_iter().chain([PLAIN_SUMS.into()]).collect()
}

/// Zips made on Windows, or by a build tool, carry no permissions. The files are synced, since a copy is never
/// checked again.
fn finish_files(folder: &Path) -> Result<()> {
    for entry in tree::list(folder, &|_| true)? {
        if let tree::Kind::File(file) = entry.kind {
            fs::set_permissions(&file.path, Permissions::from_mode(0o755))
                .and_then(|()| tree::sync(&file.path))
                .context(|| format!("cannot make `{}` executable", entry.name.display()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_a_sums_file_of_its_own() {
        assert_eq!(sums_names("tofu_1.11.5_linux_amd64.zip"), ["tofu_1.11.5_SHA256SUMS", "SHA256SUMS"]);
        assert_eq!(sums_names("tool.zip"), ["SHA256SUMS"]);
    }

    #[test]
    fn a_cached_copy_never_satisfies_another_checksum() {
        let home = tempfile::tempdir().unwrap();
        let [program, cache, pins] = ["greet", "cache", "pins"].map(|name| home.path().join(name));
        let fetcher = Fetcher::new(Default::default(), home.path().join("scratch"));
        let tool = |sha256: Option<&str>| fetcher.tool(program.to_str().unwrap(), sha256, &cache, &pins, &());
        fs::write(&program, "#!/bin/sh\n").unwrap();
        tool(None).unwrap();

        let error = tool(Some(&"0".repeat(64))).unwrap_err().to_string();
        assert!(error.contains("but `sha256` says 000"), "{error}");

        fs::remove_file(&program).unwrap();
        let cached = tool(Some(&Checksum::of_text("#!/bin/sh\n").to_string())).unwrap();
        assert!(cached.join("greet").is_file());
    }
}
