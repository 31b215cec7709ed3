//! Installed provider packages: their checksums, and the one copy of each that a home keeps.
//!
//! The engine hashes every provider for every command, which for AWS is over a gigabyte. kedge hashes a package
//! once, and again whenever any file of it has been touched.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::model::BlobId;
use crate::plugin::Machine;
use crate::plugin::programs::is_program;
use crate::source::Checksum;

const CHECKSUMS: &str = "checksums";

/// The package's `h1:` checksum, as a lock file has it.
pub fn checksum(package: &Path, machine: &Machine) -> io::Result<String> {
    let files = files_in(package)?;
    let (folder, before) = (machine.tools().join(CHECKSUMS), fingerprint(&files)?);
    let note = folder.join(&before.0);
    let noted = || fs::read_to_string(&note).ok().and_then(|text| text.strip_suffix('\n').map(str::to_owned));
    if let Some(checksum) = noted() {
        return Ok(checksum);
    }
    // Those who come meanwhile wait for this one, rather than hash it too.
    let turn =
        fs::create_dir_all(&folder).and_then(|()| File::options().create(true).append(true).open(&note))?;
    turn.lock()?;
    if let Some(checksum) = noted() {
        return Ok(checksum);
    }
    let mut lines = Sha256::new();
    for (name, path) in &files {
        lines.update(format!(
            "{}  {name}\n",
            Checksum::of_file(&mut File::open(path)?).map_err(|error| io::Error::other(error.to_string()))?
        ));
    }
    if fingerprint(&files)? != before {
        return Err(io::Error::other("it has changed while it was read"));
    }
    let checksum = format!("h1:{}", BASE64_STANDARD.encode(lines.finalize()));
    fs::write(&note, format!("{checksum}\n")).map(|()| checksum)
}

/// Notes the checksum that an `init` has computed, which spares hashing the package again.
pub fn note_checksum(
    package: &Path,
    checksum: &str,
    init_began: SystemTime,
    machine: &Machine,
) -> io::Result<()> {
    let files = files_in(package)?;
    let (folder, before) = (machine.tools().join(CHECKSUMS), fingerprint(&files)?);
    // Behind a link, another program may have written to it since the engine read it.
    let began = init_began.duration_since(UNIX_EPOCH).map_err(io::Error::other)?.as_secs().cast_signed();
    let is_older =
        |(_, path): &(String, PathBuf)| fs::metadata(path).is_ok_and(|file| file.ctime() < began - 1);
    if package.is_symlink() && !files.iter().all(is_older) {
        return Ok(());
    }
    fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(before.0), format!("{checksum}\n")))
}

/// A checksum does not cover this, and a careless copy of a home loses it.
pub fn is_runnable(package: &Path) -> bool {
    files_in(package).is_ok_and(|files| files.iter().any(|(_, path)| is_program(path)))
}

/// Puts a link to the home's copy in the place of a package that `init` has downloaded. One that cannot be
/// shared, as from another file system, stays where it is.
pub fn share(package: &Path, plugin_cache: Option<&Path>, machine: &Machine) -> io::Result<()> {
    if package.is_symlink() {
        return plugin_cache.map_or(Ok(()), |cache| link_past_cache(package, cache, machine));
    }
    let Ok(shared) = put_in_home(package, machine, |from, to| fs::rename(from, to)) else { return Ok(()) };
    if package.exists() {
        fs::remove_dir_all(package)?;
    }
    symlink(shared, package)
}

/// The next `init` may rewrite what is in the user's cache, also where that is only a link to a mirror.
fn link_past_cache(link: &Path, cache: &Path, machine: &Machine) -> io::Result<()> {
    let mut package = link.canonicalize()?;
    if package.starts_with(cache) {
        package = put_in_home(&package, machine, copy_package)?;
    }
    fs::remove_file(link).and_then(|()| symlink(package, link))
}

fn copy_package(from: &Path, to: &Path) -> io::Result<()> {
    files_in(from)?.iter().try_for_each(|(name, file)| {
        let copy = to.join(name);
        copy.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(file, copy).map(drop))
    })
}

/// Leaves `package` alone if the home has a sound copy, and replaces one that is damaged.
fn put_in_home(
    package: &Path,
    machine: &Machine,
    put: fn(&Path, &Path) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let (own, folder) = (checksum(package, machine)?, machine.tools().join("providers"));
    let shared = folder.join(BlobId::of(own.as_bytes()).0);
    let turn = fs::create_dir_all(&folder).and_then(|()| File::open(&folder))?;
    turn.lock()?;
    if !(is_runnable(&shared) && checksum(&shared, machine).is_ok_and(|theirs| theirs == own)) {
        fs::remove_dir_all(&shared).ok();
        put(package, &shared)?;
    }
    Ok(shared)
}

/// By name, in order.
fn files_in(package: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(package).min_depth(1) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            let name =
                entry.path().strip_prefix(package).unwrap_or(entry.path()).to_string_lossy().into_owned();
            files.push((name, entry.into_path()));
        }
    }
    files.sort();
    Ok(files)
}

/// No write to a file leaves this as it was, since a program cannot set the time of its last change.
fn fingerprint(files: &[(String, PathBuf)]) -> io::Result<BlobId> {
    let describe = |(name, path): &(String, PathBuf)| {
        let file = fs::metadata(path)?;
        Ok(format!(
            "{name:?} {} {} {} {}.{}\n",
            file.dev(),
            file.ino(),
            file.len(),
            file.ctime(),
            file.ctime_nsec()
        ))
    };
    Ok(BlobId::of(files.iter().map(describe).collect::<io::Result<String>>()?.as_bytes()))
}
