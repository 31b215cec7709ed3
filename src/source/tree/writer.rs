//! Writes entries that someone else named into one folder, and nowhere else.
//!
//! No write passes through a link. Links are made last, and checked once all of them exist,
//! because each can change where another leads.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use super::links::{self, Stray};
use super::{Budget, check_depth};
use crate::model::{Context, Error, Result};
use crate::source::{Watch, check_stop};

/// An entry that is not written, and the error for whoever needs it.
pub type Withheld = (PathBuf, Error);

pub struct Writer<'a> {
    root: &'a Path,
    watch: &'a dyn Watch,
    left_out: Option<&'static str>,
    budget: Budget,
    folders: HashSet<PathBuf>,
    files: HashSet<PathBuf>,
    /// Name to target; on disk only after `finish`.
    links: BTreeMap<PathBuf, PathBuf>,
    withheld: Vec<Withheld>,
}

impl<'a> Writer<'a> {
    /// Creates `root` if need be. What it holds already is replaced where names meet.
    pub fn new(root: &'a Path, watch: &'a dyn Watch) -> Result<Self> {
        fs::create_dir_all(root).context(|| format!("cannot create `{}`", root.display()))?;
        let (budget, folders, files, links, withheld) = Default::default();
        Ok(Self { root, watch, left_out: None, budget, folders, files, links, withheld })
    }

    /// Skips everything that is called `name`, or lies in a folder called so.
    pub fn leaving_out(self, name: &'static str) -> Self {
        Self { left_out: Some(name), ..self }
    }

    pub fn folder(&mut self, name: &Path) -> Result<()> {
        match self.admit(name, 0)? {
            Some(inside) => self.make_folders(&inside, name),
            None => Ok(()),
        }
    }

    /// `size` is counted before anything is written, and `content` is held to it.
    pub fn file(&mut self, name: &Path, content: impl Read, size: u64, executable: bool) -> Result<()> {
        let Some(inside) = self.admit(name, size)? else { return Ok(()) };
        let path = self.make_room(&inside, name)?;
        let mode = if executable { 0o755 } else { 0o644 };
        let written = File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(path)
            .and_then(|mut file| io::copy(&mut content.take(size + 1), &mut file))
            .context(|| cannot_unpack(name))?;
        if written != size {
            return Err(Error::new(format!("the entry `{}` is not of its stated size", name.display()))
                .help("the source is damaged or cut short: replace it with a good copy"));
        }
        self.files.insert(inside);
        Ok(())
    }

    pub fn copy(&mut self, name: &Path, file: File, executable: bool) -> Result<()> {
        let size = file.metadata().context(|| cannot_unpack(name))?.len();
        self.file(name, file, size, executable)
    }

    pub fn link(&mut self, name: &Path, target: &Path) -> Result<()> {
        let Some(inside) = self.admit(name, target.as_os_str().len() as u64)? else { return Ok(()) };
        self.make_room(&inside, name)?;
        self.links.insert(inside, target.to_owned());
        Ok(())
    }

    /// Makes a copy instead, and only of a file that this writer wrote.
    pub fn hard_link(&mut self, name: &Path, target: &Path) -> Result<()> {
        let Some(original) = plain(target).filter(|original| self.files.contains(original)) else {
            let why = format!("is a hard link to `{}`, which is no file in the archive", target.display());
            return Err(refuse(name, &why));
        };
        let file = File::open(self.root.join(original)).context(|| cannot_unpack(name))?;
        let mode = file.metadata().context(|| cannot_unpack(name))?.permissions().mode();
        self.copy(name, file, mode & 0o100 != 0)
    }

    pub fn watch(&self) -> &'a dyn Watch {
        self.watch
    }

    pub fn root(&self) -> &'a Path {
        self.root
    }

    pub fn withhold(&mut self, name: PathBuf, why: Error) {
        self.withheld.push((name, why));
    }

    /// Makes the links, and fails if any entry is withheld.
    pub fn finish(self) -> Result<()> {
        self.finish_partly()?.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))
    }

    /// Makes the links, but withholds those that leave the folder. After an error, none is left behind.
    pub fn finish_partly(mut self) -> Result<Vec<Withheld>> {
        let mut made = Vec::new();
        let result = self.make_links(&mut made).and_then(|()| self.remove_stray_links());
        if result.is_err() {
            for link in made {
                fs::remove_file(link).ok();
            }
        }
        result.map(|()| self.withheld)
    }

    fn make_links(&self, made: &mut Vec<PathBuf>) -> Result<()> {
        for (name, target) in &self.links {
            // Where names ignore case, a link made a moment ago can stand in for a parent.
            if name
                .ancestors()
                .skip(1)
                .any(|parent| parent.parent().is_some() && self.root.join(parent).is_symlink())
            {
                return Err(refuse(name, "would be written through another link"));
            }
            let path = self.root.join(name);
            symlink(target, &path).context(|| cannot_unpack(name))?;
            made.push(path);
        }
        Ok(())
    }

    /// A link that leads through a stray one is stray too, so one pass finds them all.
    fn remove_stray_links(&mut self) -> Result<()> {
        let strays = self.links.iter().filter_map(|(name, target)| {
            let error = match links::check(self.root, name).err()? {
                Stray::Outside => {
                    refuse(name, &format!("links to `{}`, outside its folder", target.display()))
                }
                Stray::Loop => refuse(name, "is part of a loop of links"),
            };
            Some((name.clone(), error))
        });
        for (name, error) in strays.collect::<Vec<_>>() {
            fs::remove_file(self.root.join(&name)).context(|| cannot_unpack(&name))?;
            self.withheld.push((name, error));
        }
        Ok(())
    }

    /// The entry's path inside the root, or `None` if it is left out.
    fn admit(&mut self, name: &Path, size: u64) -> Result<Option<PathBuf>> {
        check_stop(self.watch)?;
        self.budget.spend(1, size)?;
        let inside = plain(name).ok_or_else(|| refuse(name, "would be written outside its folder"))?;
        check_depth(&inside)?;
        let is_left_out = |unwanted| inside.iter().any(|part| part.eq_ignore_ascii_case(unwanted));
        Ok((!self.left_out.is_some_and(is_left_out)).then_some(inside))
    }

    fn make_folders(&mut self, inside: &Path, entry: &Path) -> Result<()> {
        let mut folder = PathBuf::new();
        for part in inside {
            folder.push(part);
            if self.links.contains_key(&folder) {
                return Err(refuse(
                    entry,
                    &format!("would be written through the link `{}`", folder.display()),
                ));
            }
            if self.files.contains(&folder) {
                return Err(refuse(
                    entry,
                    &format!("needs a folder where the file `{}` is", folder.display()),
                ));
            }
            let path = self.root.join(&folder);
            if !fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir()) {
                // A folder that has no entry of its own counts too.
                self.budget.spend(u64::from(folder != entry), 0)?;
                remove(&path).and_then(|()| fs::create_dir(&path)).context(|| cannot_unpack(entry))?;
            }
            self.folders.insert(folder.clone());
        }
        Ok(())
    }

    /// Clears the way for a file or link, and returns its full path.
    fn make_room(&mut self, inside: &Path, entry: &Path) -> Result<PathBuf> {
        let Some(parent) = inside.parent().filter(|_| !self.folders.contains(inside)) else {
            return Err(refuse(entry, "has the same name as a folder"));
        };
        self.make_folders(parent, entry)?;
        self.links.remove(inside);
        self.files.remove(inside);
        let path = self.root.join(inside);
        remove(&path).context(|| cannot_unpack(entry))?;
        Ok(path)
    }
}

/// `name` without `.`, unless it is absolute or has a `..`.
fn plain(name: &Path) -> Option<PathBuf> {
    let parts = name.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

/// Removes a link itself, never what it points to.
fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn refuse(entry: &Path, why: &str) -> Error {
    Error::new(format!("the entry `{}` {why}", entry.display()))
        .help("remove that entry from the source, or replace it with a plain file")
}

fn cannot_unpack(entry: &Path) -> String {
    format!("cannot unpack `{}`", entry.display())
}
