//! Reads and adds single files of a zip that kedge packed itself.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use zip::result::{ZipError, ZipResult};
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

use crate::model::{BlobId, Context, Result};
use crate::source::tree::normalised;

const MOST_LINKS: usize = 40;

/// None if `path` leads to no file inside the archive. Links are followed.
pub fn read_file(archive: &[u8], path: &str) -> Result<Option<Vec<u8>>> {
    let read = || follow(&mut ZipArchive::new(Cursor::new(archive))?, Path::new(path), MOST_LINKS);
    read().context(|| format!("cannot read `{path}` from the stored archive"))
}

fn follow(zip: &mut ZipArchive<Cursor<&[u8]>>, path: &Path, links_left: usize) -> ZipResult<Option<Vec<u8>>> {
    let Some(path) = normalised(path) else { return Ok(None) };
    // Folders are stored with a `/` at the end, so the only start of the path that is found is a file or a link.
    for start in path.ancestors() {
        let mut content = Vec::new();
        let is_link = match zip.by_name(&start.to_string_lossy()) {
            Ok(mut entry) => entry.read_to_end(&mut content).map(|_| entry.is_symlink())?,
            Err(ZipError::FileNotFound) => continue,
            Err(error) => return Err(error),
        };
        if !is_link || links_left == 0 {
            return Ok((!is_link && start == path).then_some(content));
        }
        let mut target: PathBuf = start.with_file_name(&*String::from_utf8_lossy(&content));
        target.extend(path.components().skip(start.components().count()));
        return follow(zip, &target, links_left - 1);
    }
    Ok(None)
}

/// A hash of the names, modes and contents of the entries that pass `keep`.
pub fn digest(archive: &[u8], keep: impl Fn(&Path) -> bool) -> Result<BlobId> {
    let hash = || -> ZipResult<BlobId> {
        let (mut zip, mut hasher) = (ZipArchive::new(Cursor::new(archive))?, Sha256::new());
        for index in 0..zip.len() {
            let (mut entry, mut content) = (zip.by_index_raw(index)?, Vec::new());
            let name = entry.name()?.to_string();
            if keep(Path::new(&name)) {
                entry.read_to_end(&mut content)?;
                hasher.update(format!("{name}\0{:?}\0{}\0", entry.unix_mode(), content.len()));
                hasher.update(content);
            }
        }
        Ok(BlobId::of(&hasher.finalize()))
    };
    hash().context(|| "cannot read the stored archive")
}

/// As with `pack`, the bytes depend on the content alone.
pub fn with_files(archive: Vec<u8>, files: &BTreeMap<String, Vec<u8>>) -> Result<Vec<u8>> {
    if files.is_empty() {
        return Ok(archive);
    }
    let append = || -> ZipResult<Vec<u8>> {
        let mut zip = ZipWriter::new_append(Cursor::new(archive))?;
        let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
        for (name, content) in files {
            zip.start_file(name, options)?;
            zip.write_all(content)?;
        }
        Ok(zip.finish()?.into_inner())
    };
    append().context(|| "cannot add to the archive")
}
