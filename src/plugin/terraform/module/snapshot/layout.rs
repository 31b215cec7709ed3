//! Packs a source. A local folder is packed together with what its module names outside it.
//!
//! The files are laid out as they lie on disk, unless that would move a module that has been applied:
//! modules put their working path into their state.

use std::fs;
use std::io::Cursor;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use zip::result::ZipResult;

use super::is_left_out;
use super::used_files::{Tree, UsedFiles};
use crate::model::{Context, Result};
use crate::plugin::Machine;
use crate::plugin::terraform::run::SOURCE_IN_TREE;
use crate::source::archive;

pub struct Packed {
    pub archive: Vec<u8>,
    /// The folder of the tree that `archive` starts at.
    pub top: PathBuf,
    /// The module's folder in `archive`.
    pub module: PathBuf,
    pub surroundings: Option<Vec<u8>>,
}

/// `copy` has the location's files, with the module at `module`. `applied` is where the last apply had it.
pub fn pack(
    copy: &Path,
    module: PathBuf,
    tree: &Tree,
    used_files: &UsedFiles,
    applied: Option<&Path>,
    machine: &Machine,
) -> Result<Packed> {
    let narrow = |surroundings| {
        let archive = archive::pack(copy, &|path| !is_left_out(path))?;
        Ok(Packed { archive, top: tree.location.clone(), module: module.clone(), surroundings })
    };
    let in_tree = tree.location.join(&module);
    let was_wide = in_tree != module && applied == Some(&in_tree);
    if !was_wide && !used_files.leaves_location {
        return narrow(None);
    }
    let wide = match pack_wide(tree, used_files, &machine.home) {
        // A folder that is only mentioned may be anything, such as a cache past the limits.
        Err(_) if !was_wide && used_files.needed_outside.is_empty() => return narrow(None),
        wide => wide?,
    };
    if applied == Some(&module) {
        let highest = tree.location.ancestors().nth(Path::new(SOURCE_IN_TREE).iter().count());
        let has_room = |path: &PathBuf| highest.is_none_or(|highest| path.starts_with(highest));
        let surroundings = match used_files.needed_outside.iter().all(has_room) {
            true => pack_surroundings(&wide, &tree.location, machine.fetcher.temp_dir()?.path())?,
            false => None,
        };
        // A path that is only mentioned is no reason to move a module that has worked without it.
        if surroundings.is_some() || used_files.needed_outside.is_empty() {
            return narrow(surroundings);
        }
    }
    Ok(Packed { archive: wide, top: PathBuf::new(), module: in_tree, surroundings: None })
}

/// The tree around `folder`: the blueprint at `base`, or else the whole disk. `module` is inside `folder`.
pub fn tree_around(folder: &Path, module: &Path, base: Option<&Path>) -> Result<Option<Tree>> {
    let real = |path: &Path| path.canonicalize().context(|| format!("cannot read `{}`", path.display()));
    let root = real(base.unwrap_or(Path::new("/")))?;
    let inside = |path: &Path| path.strip_prefix(&root).ok().map(Path::to_owned);
    let (folder, module) = (real(folder)?, real(&folder.join(module))?);
    let working_copy = folder.ancestors().find(|above| above.join(".git").exists());
    let project = if base.is_some() { &root } else { working_copy.unwrap_or(&folder) };
    let places = inside(&folder).zip(inside(&module)).zip(inside(project));
    Ok(places.map(|((location, module), project)| Tree { root: root.clone(), location, module, project }))
}

/// A zip of what `zip` has under `folder`.
pub fn part_under(zip: &[u8], folder: &Path) -> ZipResult<Vec<u8>> {
    let prefix = format!("{}/", folder.display());
    let inside = |name: &str| name.strip_prefix(&prefix).filter(|name| !name.is_empty()).map(str::to_owned);
    part(zip, inside).map(|(part, _)| part)
}

/// A zip of the entries that `keep` picks, unless that leaves out too few to be worth storing.
pub fn small_part(zip: &[u8], keep: impl Fn(&Path) -> bool) -> ZipResult<Option<Vec<u8>>> {
    const FEWEST_FILES: usize = 50;
    const FEWEST_BYTES: usize = 1 << 20;
    let (part, left_out) = part(zip, |name| keep(Path::new(name)).then(|| name.to_owned()))?;
    Ok((left_out >= FEWEST_FILES || part.len() + FEWEST_BYTES <= zip.len()).then_some(part))
}

/// Copies each entry for which `new_name` has one. Also returns the number of the others.
fn part(zip: &[u8], new_name: impl Fn(&str) -> Option<String>) -> ZipResult<(Vec<u8>, usize)> {
    let (mut whole, mut part) =
        (zip::ZipArchive::new(Cursor::new(zip))?, zip::ZipWriter::new(Cursor::new(Vec::new())));
    let mut left_out = 0;
    for index in 0..whole.len() {
        let entry = whole.by_index_raw(index)?;
        match new_name(&entry.name()?) {
            Some(name) => part.raw_copy_file_rename(entry, name)?,
            None => left_out += 1,
        }
    }
    Ok((part.finish()?.into_inner(), left_out))
}

/// A zip of the tree, with nothing in it but the location and the files that the module uses.
fn pack_wide(tree: &Tree, used_files: &UsedFiles, home: &Path) -> Result<Vec<u8>> {
    let is_wanted = |path: &Path| {
        path.starts_with(&tree.location) || tree.location.starts_with(path) || used_files.touches(path)
    };
    archive::pack(&tree.root, &|path| is_wanted(path) && !is_left_out(path) && tree.root.join(path) != home)
}

/// What `wide` has around the location, as a zip for a working tree in which the location stays at
/// `SOURCE_IN_TREE`. What lies higher up is left out. None if one of those names is taken.
/// `scratch` is an empty folder.
fn pack_surroundings(wide: &[u8], location: &Path, scratch: &Path) -> Result<Option<Vec<u8>>> {
    let arranging = || "cannot arrange the files around the module";
    // The extra level is there for a location at the top of its tree.
    let unpacked = scratch.join("tree");
    archive::unpack(Cursor::new(wide), &unpacked)?;
    let mut folder = unpacked.join(location);
    fs::remove_dir_all(&folder).context(arranging)?;
    // Each level takes the name that it has in the working tree, and leaves a link under its own.
    for fixed_name in Path::new(SOURCE_IN_TREE).iter().rev() {
        let place = folder.with_file_name(fixed_name);
        if place != folder {
            if place.symlink_metadata().is_ok() {
                return Ok(None);
            }
            if folder.exists() {
                fs::rename(&folder, &place).context(arranging)?;
            }
            if folder != unpacked {
                symlink(fixed_name, &folder).context(arranging)?;
            }
        }
        folder.pop();
    }
    archive::pack(&folder, &|_| true).map(Some)
}
