//! Fetches with the git program, in the steps that the engines take: clone, find the commit, check it out.

mod changes;
mod failure;
mod run;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use walkdir::WalkDir;

use self::run::Git;
use super::{Exported, Job, no_such_commit, too_short};
use crate::model::{Context, Error, ErrorKind, Result};
use crate::source::content::Content;
use crate::source::login::Login;
use crate::source::route::Route;
use crate::source::tree::{Budget, Writer};

/// The first git that takes settings from its environment, which is how it gets a login.
const OLDEST_GIT: [u32; 2] = [2, 31];
const LARGEST_LFS_POINTER: u64 = 1024;

pub fn can_fetch(route: &Route) -> bool {
    fn version_of(program: &str, flag: &str) -> Option<String> {
        let output = Command::new(program).arg(flag).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }
    static HAS_SSH: LazyLock<bool> = LazyLock::new(|| version_of("ssh", "-V").is_some());
    static HAS_GIT: LazyLock<bool> = LazyLock::new(|| {
        let version = version_of("git", "--version").unwrap_or_default();
        let numbers = version.split([' ', '.', '\n']).filter_map(|part| part.parse::<u32>().ok());
        numbers.ge(OLDEST_GIT)
    });
    // ssh takes a password only from a prompt.
    let suits_ssh = || *HAS_SSH && !route.login.as_ref().is_some_and(Login::is_password_alone);
    *HAS_GIT && (route.address.ssh_server().is_none() || suits_ssh())
}

pub fn export(job: &Job, writer: &mut Writer) -> Result<Exported> {
    let mut git = Git::new(job)?;
    let commit = clone(&mut git, job)?;
    let submodules = survey(&git, &commit)?;
    git.local(&["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", &commit])?;

    let top = git.work_tree();
    let reading = || "cannot read what git has checked out";
    let entries = WalkDir::new(&top).min_depth(1).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.context(reading)?;
        let path = entry.path().strip_prefix(&top).context(reading)?;
        let (name, found) = (job.into.join(path), fs::symlink_metadata(entry.path()).context(reading)?);
        if name.to_str().is_none() {
            let error =
                Error::new(format!("the name of `{}` is not UTF-8", name.display())).help("rename it");
            writer.withhold(name, error);
        } else if found.is_dir() {
            writer.folder(&name)?;
        } else if found.is_symlink() {
            writer.link(&name, &fs::read_link(entry.path()).context(reading)?)?;
        } else {
            let mut file = File::open(entry.path()).context(reading)?;
            let is_pointer =
                found.len() <= LARGEST_LFS_POINTER && Content::of_file(&mut file)? == Content::LFS_POINTER;
            if is_pointer && belongs_in_lfs(&git, path)? {
                let error =
                    Error::new(format!("`{}` is in Git LFS, and git has not fetched it", name.display()))
                        .help("install git-lfs, run `git lfs install`, and leave GIT_LFS_SKIP_SMUDGE unset");
                writer.withhold(name, error);
            } else {
                writer.copy(&name, file, found.permissions().mode() & 0o100 != 0)?;
            }
        }
    }
    Ok(Exported { commit, submodules })
}

/// Returns the commit that the job's reference names.
fn clone(git: &mut Git, job: &Job) -> Result<String> {
    let shallow = job.depth.map(|depth| format!("--depth={depth}"));
    let Some(reference) = job.reference else {
        git.clone(
            &["--single-branch", "--no-tags"].into_iter().chain(shallow.as_deref()).collect::<Vec<_>>(),
        )?;
        return git.commit("HEAD")?.ok_or(()).or_else(|()| Err(no_such_commit(None, &git.remote_refs()?)));
    };
    if reference.starts_with('-') || reference.contains([':', '*', '\0']) {
        return Err(Error::new(format!("`{reference}` is not the name of a branch, tag or commit"))
            .help("check `ref`"));
    }
    // With a depth, the engines take a branch before a tag of its name. A commit needs all the history.
    if let Some(shallow) = &shallow {
        match git.clone(&[shallow, &format!("--branch={reference}")]) {
            Ok(()) => return git.commit("HEAD")?.ok_or_else(|| no_such_commit(Some(reference), &[])),
            Err(error) if error.kind == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    git.clone(&[])?;
    // Only the default branch has a name of its own in a clone, so the first of these finds a tag first.
    let branch = reference.strip_prefix("refs/heads/").unwrap_or(reference);
    for name in [reference, &format!("refs/remotes/origin/{branch}")] {
        if let Some(commit) = git.commit(name)? {
            return Ok(commit);
        }
    }
    let is_digits = reference.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_digits && git.local(&["rev-parse", &format!("--disambiguate={reference}")])?.lines().count() > 1 {
        return Err(too_short(reference));
    }
    // A clone lacks refs such as those of pull requests, and a commit that no branch leads to.
    match git.fetch(reference) {
        Ok(()) => git.commit("FETCH_HEAD")?.ok_or_else(|| no_such_commit(Some(reference), &[])),
        Err(error) if error.kind == ErrorKind::NotFound => {
            Err(no_such_commit(Some(reference), &git.remote_refs()?))
        }
        Err(error) => Err(error),
    }
}

/// Checks the commit against the limits before it can fill the disk, and returns its submodules.
fn survey(git: &Git, commit: &str) -> Result<Vec<(PathBuf, String)>> {
    let (mut budget, mut submodules) = (Budget::default(), Vec::new());
    let listing = git.local_bytes(&["ls-tree", "-r", "-l", "-z", commit].map(OsStr::new))?;
    for record in listing.split(|byte| *byte == 0).filter(|record| !record.is_empty()) {
        let mut parts = record.splitn(2, |byte| *byte == b'\t');
        let facts = String::from_utf8_lossy(parts.next().unwrap_or_default());
        match (facts.split_whitespace().collect::<Vec<_>>().as_slice(), parts.next()) {
            ([_, "commit", id, _], Some(path)) => {
                submodules.push((OsStr::from_bytes(path).into(), (*id).to_owned()));
            }
            ([_, "blob", _, size], _) if let Ok(size) = size.parse() => budget.spend(1, size)?,
            _ => return Err(Error::new(format!("git lists the commit's files in an unknown form: {facts}"))),
        }
    }
    Ok(submodules)
}

fn belongs_in_lfs(git: &Git, path: &Path) -> Result<bool> {
    let question = ["check-attr", "-z", "filter", "--"].map(OsStr::new);
    Ok(git.local_bytes(&[&question[..], &[path.as_os_str()]].concat())?.ends_with(b"\0lfs\0"))
}
