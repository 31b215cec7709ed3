//! Key files. Blueprints were written for a manager's own account, and name paths such as
//! `~/.ssh/id_rsa`. Here those may be a person's keys, so no file is ever replaced.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::record::KeyRecord;
use crate::model::{BlobId, Context, Error, Level, Result};

/// Far more than any key.
const LARGEST: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Half {
    Private,
    Public,
}

pub struct KeyFile<'a> {
    pub half: Half,
    pub path: PathBuf,
    pub content: &'a str,
}

/// `written` as an absolute path.
pub fn locate(written: &str) -> Result<PathBuf> {
    let path = match written.strip_prefix("~/") {
        Some(rest) => {
            let home = dirs::home_dir().ok_or_else(|| Error::new("this user has no home folder for `~`"))?;
            home.join(rest.trim_start_matches('/'))
        }
        None => written.into(),
    };
    std::path::absolute(path).context(|| format!("cannot tell where `{written}` is"))
}

/// A file of another key, at one of these paths or as the other half of one. `ssh` takes `X` and `X.pub`
/// for a pair, so a half written beside someone else's would lock them out.
pub fn obstacle(files: &[KeyFile], [private, public]: &[String; 2]) -> Option<PathBuf> {
    let partners = files.iter().filter_map(|file| match file.half {
        Half::Private => Some((file.path.with_added_extension("pub"), public.as_str())),
        Half::Public => {
            (file.path.extension()? == "pub").then(|| (file.path.with_extension(""), private.as_str()))
        }
    });
    let mut places = files.iter().map(|file| (file.path.clone(), file.content)).chain(partners);
    places.find(|(path, content)| exists(path) && !holds(path, &hash(content))).map(|(path, _)| path)
}

/// One that is there already holds this key, and stays whose it was.
pub fn write(files: &[KeyFile], record: &mut KeyRecord) -> Result<()> {
    for file in files.iter().filter(|file| !holds(&file.path, &hash(file.content))) {
        record.generated.files.insert(file.path.clone(), hash(file.content));
        record.save()?;
        write_new(file).context(|| format!("cannot write the key to {}", file.path.display()))?;
    }
    Ok(())
}

/// The file appears whole or not at all, and only if the name is still free.
fn write_new(KeyFile { half, path, content }: &KeyFile) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mode = Permissions::from_mode(if *half == Half::Private { 0o600 } else { 0o644 });
    let mut draft = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    draft.write_all(content.as_bytes())?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path).map(drop).map_err(|failure| failure.error)
}

pub fn remove(record: &KeyRecord) -> Result<()> {
    for (path, hash) in record.generated.files.iter().filter(|(path, _)| exists(path)) {
        if holds(path, hash) {
            fs::remove_file(path).context(|| format!("cannot remove {}", path.display()))?;
        } else {
            record.host.log(Level::Warning, &format!("{} has been changed, so it stays", path.display()));
        }
    }
    Ok(())
}

/// A link that leads nowhere counts too.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn holds(path: &Path, hash: &BlobId) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() <= LARGEST)
        && fs::read(path).is_ok_and(|content| BlobId::of(&content) == *hash)
}

fn hash(content: &str) -> BlobId {
    BlobId::of(content.as_bytes())
}
