//! Lists a folder on the user's own disk as a tree that stands on its own, in a fixed order.
//!
//! A link that stays inside remains a link. One that leaves is replaced by what it points to.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::links::{self, Stray};
use super::{Budget, check_depth};
use crate::model::{Context, Error, Result};

pub struct Entry {
    /// Relative to the listed folder.
    pub name: PathBuf,
    pub kind: Kind,
}

pub enum Kind {
    Folder,
    File(ListedFile),
    Link(PathBuf),
}

pub struct ListedFile {
    pub path: PathBuf,
    pub executable: bool,
}

impl ListedFile {
    pub fn open(&self) -> Result<File> {
        File::open(&self.path).context(|| cannot_read(&self.path))
    }
}

/// The entries whose names pass `keep`, each folder before its content. Sockets and pipes are left out.
pub fn list(folder: &Path, keep: &dyn Fn(&Path) -> bool) -> Result<Vec<Entry>> {
    let root = folder.canonicalize().context(|| cannot_read(folder))?;
    let mut walk = Walk { keep, entries: Vec::new(), open_folders: Vec::new(), budget: Budget::default() };
    walk.folder(&root, &root, Path::new(""))?;
    Ok(walk.entries)
}

struct Walk<'a> {
    keep: &'a dyn Fn(&Path) -> bool,
    entries: Vec<Entry>,
    /// The real paths of the folders that are being listed, outermost first.
    open_folders: Vec<PathBuf>,
    budget: Budget,
}

impl Walk<'_> {
    /// Links are judged against `root`: the listed folder, or the outside folder that a link led to.
    fn folder(&mut self, root: &Path, path: &Path, name: &Path) -> Result<()> {
        let mut children = fs::read_dir(path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>, _>>())
            .context(|| cannot_read(path))?;
        children.sort();
        self.open_folders.push(path.to_owned());
        for child in children {
            let name = name.join(&child);
            if (self.keep)(&name) {
                self.entry(root, &path.join(child), name)?;
            }
        }
        self.open_folders.pop();
        Ok(())
    }

    fn entry(&mut self, root: &Path, path: &Path, name: PathBuf) -> Result<()> {
        let found = fs::symlink_metadata(path).context(|| cannot_read(path))?;
        if found.is_symlink() {
            self.link(root, path, name)
        } else if found.is_dir() {
            self.add(name.clone(), Kind::Folder, 0)?;
            self.folder(root, path, &name)
        } else if found.is_file() {
            let executable = found.permissions().mode() & 0o100 != 0;
            self.add(name, Kind::File(ListedFile { path: path.to_owned(), executable }), found.len())
        } else {
            Ok(())
        }
    }

    fn link(&mut self, root: &Path, path: &Path, name: PathBuf) -> Result<()> {
        let refuse = |why: String| {
            Error::new(format!("the link `{}` {why}", path.display())).help("repair or remove the link")
        };
        match links::check(root, path.strip_prefix(root).unwrap_or(path)) {
            Ok(()) => self.add(name, Kind::Link(fs::read_link(path).context(|| cannot_read(path))?), 0),
            Err(Stray::Loop) => Err(refuse("is part of a loop".into())),
            Err(Stray::Outside) => {
                let target =
                    path.canonicalize().map_err(|cause| refuse(format!("leads nowhere: {cause}")))?;
                if self.open_folders.iter().any(|open| open.starts_with(&target)) {
                    return Err(refuse("makes a loop: it leads to a folder that contains it".into()));
                }
                self.entry(&target, &target, name)
            }
        }
    }

    fn add(&mut self, name: PathBuf, kind: Kind, size: u64) -> Result<()> {
        check_depth(&name)?;
        self.budget.spend(1, size)?;
        self.entries.push(Entry { name, kind });
        Ok(())
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read `{}`", path.display())
}
