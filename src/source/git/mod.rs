//! Exports the files of one commit of a git repository, with those of its submodules.
//!
//! Nothing is checked out. The history goes into a temporary bare repository that has no saved remote,
//! and the files pass through the same writer as an archive's, under the same rules.

mod auth;
mod history;
mod known_hosts;
mod submodules;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid, Repository};

pub use self::known_hosts::KnownHosts;

use self::history::History;
use super::Watch;
use super::address::Address;
use super::fetcher::Fetcher;
use super::location::Location;
use super::route::Route;
use super::tree::{Budget, Writer};
use crate::model::{Error, Result};

const DEEPEST_SUBMODULE: usize = 8;
const LINK_MODE: i32 = 0o120_000;
const EXECUTABLE_MODE: i32 = 0o100_755;

/// Writes the files, and returns the id of their commit.
pub fn export(
    fetcher: &Fetcher,
    location: &Location,
    route: &Route,
    writer: &mut Writer,
    watch: &dyn Watch,
) -> Result<String> {
    let mut export = Export { fetcher, top: location, writer, watch };
    let commit =
        export.repository(&location.address, route, location.reference.as_deref(), Path::new(""), 0)?;
    Ok(commit.to_string())
}

struct Export<'a, 'w> {
    fetcher: &'a Fetcher,
    /// What the user asked for, and so whose login there is to lend.
    top: &'a Location,
    writer: &'a mut Writer<'w>,
    watch: &'a dyn Watch,
}

impl Export<'_, '_> {
    /// `address` is the repository's own, whichever mirror `route` leads to.
    fn repository(
        &mut self,
        address: &Address,
        route: &Route,
        reference: Option<&str>,
        into: &Path,
        depth: usize,
    ) -> Result<Oid> {
        if depth > DEEPEST_SUBMODULE {
            return Err(Error::new(format!("submodules are nested more than {DEEPEST_SUBMODULE} deep"))
                .help("check whether a repository includes itself"));
        }
        self.watch.note(&format!("fetching {route}"));
        let folder = self.fetcher.temp_dir()?;
        let history = History { folder: folder.path(), route, watch: self.watch };
        let commit = history.fetch(reference)?;
        let repository = Repository::open_bare(folder.path()).map_err(unreadable)?;
        let pinned = self.write_commit(&repository, commit, into)?;
        if pinned.is_empty() {
            return Ok(commit);
        }

        let urls = submodules::urls(&repository, commit).map_err(unreadable)?;
        for (path, commit) in pinned {
            // As with git, a submodule that has no URL stays an empty folder.
            let Some(url) = urls.get(&path) else { continue };
            let context = format!("submodule `{}`", path.display());
            let (address, own_login) =
                submodules::address(url, address).map_err(|error| error.within(&context))?;
            let lent = self.top.login.clone().filter(|_| address.same_origin(&self.top.address));
            let mut route = self.fetcher.route(&address, lent.or(own_login))?;
            route.known_hosts = self.top.known_hosts.clone();
            self.repository(&address, &route, Some(&commit.to_string()), &into.join(path), depth + 1)
                .map_err(|error| error.within(format!("{context} at {route}")))
                .or_else(|error| super::check_stop(self.watch).and(Err(error)))?;
        }
        Ok(commit)
    }

    /// Returns the path and commit of each submodule.
    fn write_commit(
        &mut self,
        repository: &Repository,
        commit: Oid,
        into: &Path,
    ) -> Result<Vec<(PathBuf, Oid)>> {
        let objects = repository.odb().map_err(unreadable)?;
        let mut submodules = Vec::new();
        let mut pending =
            vec![(PathBuf::new(), repository.find_commit(commit).map_err(unreadable)?.tree_id())];
        while let Some((folder, tree)) = pending.pop() {
            for entry in &repository.find_tree(tree).map_err(unreadable)? {
                let path = folder.join(OsStr::from_bytes(entry.name_bytes()));
                let name = into.join(&path);
                if entry.kind() != Some(ObjectType::Blob) {
                    self.writer.folder(&name)?;
                    let is_submodule = entry.kind() == Some(ObjectType::Commit);
                    if is_submodule { &mut submodules } else { &mut pending }.push((path, entry.id()));
                    continue;
                }
                // A blob is loaded whole, so its size is checked first.
                let size = objects.read_header(entry.id()).map_err(unreadable)?.0 as u64;
                Budget::default().spend(1, size)?;
                let blob = repository.find_blob(entry.id()).map_err(unreadable)?;
                match entry.filemode() {
                    LINK_MODE => self.writer.link(&name, Path::new(OsStr::from_bytes(blob.content())))?,
                    mode => self.writer.file(&name, blob.content(), size, mode == EXECUTABLE_MODE)?,
                }
            }
        }
        Ok(submodules)
    }
}

fn unreadable(error: git2::Error) -> Error {
    Error::new(format!("the repository cannot be read: {}", error.message()))
}
