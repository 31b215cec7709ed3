//! Tells what a commit has changed, without checking it out. So no submodule or filter of it is ever followed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::run::Git;
use super::{Job, can_fetch, clone};
use crate::model::{Error, Result};
use crate::source::{Fetcher, Spec, Watch};

pub struct CommitChanges {
    /// The last commit that the two have in common, if there is any.
    pub merge_base: Option<String>,
    /// The files that differ between the merge base and the commit.
    pub files: Vec<PathBuf>,
}

impl Fetcher {
    /// Compares `commit` with the commit that `spec` names.
    pub fn changes(&self, spec: &Spec, commit: &str, watch: &dyn Watch) -> Result<CommitChanges> {
        let ((location, route), scratch) = (self.locate(spec, None)?, self.temp_dir()?);
        if !can_fetch(&route) {
            return Err(
                Error::new("comparing commits needs the git program").help("install git 2.31 or later")
            );
        }
        let (reference, scratch) = (location.reference.as_deref(), scratch.path());
        let job = Job { route: &route, reference, depth: None, into: Path::new(""), scratch, watch };
        compare(&job, commit).map_err(|error| route.blame(error))
    }
}

fn compare(job: &Job, commit: &str) -> Result<CommitChanges> {
    let mut git = Git::new(job)?;
    let other = clone(&mut git, job)?;
    if git.commit(commit)?.is_none() {
        git.fetch(commit)?;
    }
    // Unlike `merge-base`, this does not fail for commits that have nothing in common.
    let ends = git.local(&["rev-parse", &format!("{other}...{commit}")])?;
    let merge_base = ends.lines().find_map(|line| line.strip_prefix('^')).map(str::to_owned);
    let from = merge_base.as_deref().unwrap_or(&other);
    let listing = git.local_bytes(
        &["diff-tree", "-r", "--name-only", "--no-renames", "-z", from, commit].map(OsStr::new),
    )?;
    let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(CommitChanges { merge_base, files: names.map(|name| OsStr::from_bytes(name).into()).collect() })
}
