//! Fetches with libgit2, where the git program cannot be used.
//!
//! Nothing is checked out: files are written as they are stored. One that git would convert is withheld.

mod auth;
mod history;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{AttrCheckFlags, AttrValue, Index, ObjectType, Repository};

use self::history::History;
use super::{Exported, Job};
use crate::model::{Error, Result};
use crate::source::tree::{Budget, Writer};

const LINK_MODE: i32 = 0o120_000;
const EXECUTABLE_MODE: i32 = 0o100_755;
const INSTALL_HELP: &str =
    "install git 2.31 or later: without it, kedge follows only a part of git's settings";

pub fn export(job: &Job, writer: &mut Writer) -> Result<Exported> {
    let history = History { folder: job.scratch, route: job.route, watch: job.watch };
    let commit = history.fetch(job.reference, job.depth.is_some())?;
    let repository = Repository::open_bare(job.scratch).map_err(unreadable)?;
    let top = repository.find_commit(commit).and_then(|commit| commit.tree()).map_err(unreadable)?;
    // Attributes are looked up in the index.
    let mut index = Index::new().map_err(unreadable)?;
    index.read_tree(&top).and_then(|()| repository.set_index(&mut index)).map_err(unreadable)?;

    let objects = repository.odb().map_err(unreadable)?;
    let mut submodules = Vec::new();
    let mut pending = vec![(PathBuf::new(), top.id())];
    while let Some((folder, tree)) = pending.pop() {
        for entry in &repository.find_tree(tree).map_err(unreadable)? {
            let path = folder.join(OsStr::from_bytes(entry.name_bytes()));
            let name = job.into.join(&path);
            if entry.kind() != Some(ObjectType::Blob) {
                writer.folder(&name)?;
                match entry.kind() {
                    Some(ObjectType::Commit) => submodules.push((path, entry.id().to_string())),
                    _ => pending.push((path, entry.id())),
                }
                continue;
            }
            // A blob is loaded whole, so its size is checked first.
            let size = objects.read_header(entry.id()).map_err(unreadable)?.0 as u64;
            Budget::default().spend(1, size)?;
            let blob = repository.find_blob(entry.id()).map_err(unreadable)?;
            if entry.filemode() == LINK_MODE {
                writer.link(&name, Path::new(OsStr::from_bytes(blob.content())))?;
            } else if let Some(attribute) = conversion(&repository, &path).map_err(unreadable)? {
                let why = format!("`{}` has the git attribute `{attribute}`", name.display());
                writer.withhold(name, Error::new(why).help(INSTALL_HELP));
            } else {
                writer.file(&name, blob.content(), size, entry.filemode() == EXECUTABLE_MODE)?;
            }
        }
    }
    Ok(Exported { commit: commit.to_string(), submodules })
}

/// The attribute, if any, that makes a checkout of `path` differ from what is stored.
fn conversion(repository: &Repository, path: &Path) -> Result<Option<&'static str>, git2::Error> {
    for name in ["filter", "working-tree-encoding", "ident", "eol"] {
        match AttrValue::from_bytes(repository.get_attr_bytes(path, name, AttrCheckFlags::INDEX_ONLY)?) {
            AttrValue::Unspecified | AttrValue::False | AttrValue::String("lf") => {}
            _ => return Ok(Some(name)),
        }
    }
    Ok(None)
}

fn unreadable(error: git2::Error) -> Error {
    Error::new(format!("the repository cannot be read: {}", error.message()))
}
