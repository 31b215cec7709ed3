//! Exports the files of one commit of a git repository, with those of its submodules.
//!
//! The git program clones into a temporary folder, so the user's own configuration applies. Where git is
//! not installed, libgit2 stands in. Either way the files pass through the same writer as an archive's.

mod builtin;
mod known_hosts;
mod program;
mod submodules;

use std::path::{Path, PathBuf};

pub use self::known_hosts::KnownHosts;

use super::address::Address;
use super::fetcher::Fetcher;
use super::location::Location;
use super::login::Login;
use super::route::Route;
use super::tree::Writer;
use super::{Watch, check_stop};
use crate::model::{Error, Result, closest, listing};

/// The keys in `~/.ssh` that are tried when a source has none.
pub const DEFAULT_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];
const DEEPEST_SUBMODULE: usize = 8;
const KEY_HELP: &str = "give `ssh_key`, load a key that may read the repository into ssh-agent, or keep one \
                        without a passphrase as ~/.ssh/id_ed25519, id_ecdsa or id_rsa";

/// One repository to fetch.
struct Job<'a> {
    route: &'a Route,
    /// None stands for the default branch.
    reference: Option<&'a str>,
    depth: Option<u32>,
    /// Where its files go in the source.
    into: &'a Path,
    /// A private folder to work in.
    scratch: &'a Path,
    watch: &'a dyn Watch,
}

struct Exported {
    commit: String,
    /// The path and commit of each submodule.
    submodules: Vec<(PathBuf, String)>,
}

/// Writes the files, and returns the id of their commit.
pub fn export(
    fetcher: &Fetcher,
    location: &Location,
    route: &Route,
    writer: &mut Writer,
    watch: &dyn Watch,
) -> Result<String> {
    let reference = location.reference.as_deref().filter(|name| *name != "HEAD");
    let mut export = Export { fetcher, top: location, writer, watch };
    export.repository(&location.address, route, reference, Path::new(""), 0)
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
        nesting: usize,
    ) -> Result<String> {
        if nesting > DEEPEST_SUBMODULE {
            return Err(Error::new(format!("submodules are nested more than {DEEPEST_SUBMODULE} deep"))
                .help("check whether a repository includes itself"));
        }
        self.watch.note(&format!("fetching {route}"));
        let scratch = self.fetcher.temp_dir()?;
        let depth = self.top.depth.filter(|_| nesting == 0);
        let job = Job { route, reference, depth, into, scratch: scratch.path(), watch: self.watch };
        let exported = match program::can_fetch(route) {
            true => program::export(&job, self.writer),
            false => builtin::export(&job, self.writer),
        };
        let Exported { commit, submodules } = exported.map_err(|error| route.redact(error))?;
        drop(scratch);
        if submodules.is_empty() {
            return Ok(commit);
        }

        let urls = submodules::urls(&self.writer.root().join(into))?;
        for (path, commit) in submodules {
            // As with git, a submodule that has no URL stays an empty folder.
            let Some(url) = urls.get(&path) else { continue };
            let context = format!("submodule `{}`", path.display());
            let (address, own_login) =
                submodules::address(url, address).map_err(|error| error.within(&context))?;
            let lent = self.top.login.clone().filter(|_| address.same_origin(&self.top.address));
            let mut route = self.fetcher.route(&address, lent.or(own_login))?;
            route.known_hosts = self.top.known_hosts.clone();
            self.repository(&address, &route, Some(&commit), &into.join(path), nesting + 1)
                .map_err(|error| error.within(format!("{context} at {route}")))
                .or_else(|error| check_stop(self.watch).and(Err(error)))?;
        }
        Ok(commit)
    }
}

fn key_help(route: &Route) -> &'static str {
    match route.login {
        Some(Login { ssh_key: Some(_), .. }) => {
            "check that `ssh_key` may read the repository, and that `password` is its passphrase if it has one"
        }
        _ => KEY_HELP,
    }
}

fn unknown_host_key() -> Error {
    Error::new("the server's host key is not the one in ~/.ssh/known_hosts, or is not listed there")
        .help("connect once with `ssh`, and compare the fingerprint before you accept it")
        .help("or give the source `known_hosts`, with the lines that `ssh-keyscan` prints for this host and port")
}

/// The error for a `reference` that names nothing. `refs` are the full names of all that there is.
fn no_such_commit(reference: Option<&str>, refs: &[String]) -> Error {
    let mut error = Error::new(match reference {
        Some(name) => format!("the repository has no branch, tag or commit `{name}`"),
        None => "the repository has no default branch".to_owned(),
    });
    let [branches, tags] = ["refs/heads/", "refs/tags/"].map(|kind| {
        let mut names: Vec<&str> = refs.iter().filter_map(|name| name.strip_prefix(kind)).collect();
        names.sort_unstable();
        names
    });
    if branches.is_empty() && tags.is_empty() {
        return error.help("it is empty: push a commit to it");
    }
    if let Some(meant) = reference.and_then(|asked| closest(asked, branches.iter().chain(&tags).copied())) {
        error = error.help(format!("did you mean `{meant}`?"));
    }
    for (plural, names) in [("branches", branches), ("tags", tags)] {
        if !names.is_empty() {
            error = error.help(format!("`ref` can name one of the {plural} {}", listing(names)));
        }
    }
    error
}

fn too_short(reference: &str) -> Error {
    Error::new(format!("`{reference}` is no branch or tag, and too short to name one commit"))
        .help("give more digits of the commit")
}
