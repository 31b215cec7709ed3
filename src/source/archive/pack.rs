//! Writes a folder as an archive whose bytes depend on its content alone: no times, owners or disk order.

use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::model::{Context, Error, Result};
use crate::source::tree::{self, Kind};

/// 1980-01-01, the earliest time in a zip. Some tar programs warn about zero.
const FIXED_TIME: u64 = 315_532_800;

/// A zip of the entries whose path relative to `folder` passes `keep`; a refused folder is not entered.
/// A link that leaves `folder` is stored as what it points to.
pub fn pack(folder: &Path, keep: &dyn Fn(&Path) -> bool) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for entry in tree::list(folder, keep)? {
        let name = zip_name(&entry.name)?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .unix_permissions(mode(&entry.kind));
        let packing = || cannot_pack(&entry.name);
        match &entry.kind {
            Kind::Folder => zip.add_directory(name, options).context(packing)?,
            Kind::Link(target) => zip.add_symlink(name, zip_name(target)?, options).context(packing)?,
            Kind::File(file) => {
                zip.start_file(name, options).context(packing)?;
                io::copy(&mut file.open()?, &mut zip).context(packing)?;
            }
        }
    }
    Ok(zip.finish().context(|| cannot_pack(folder))?.into_inner())
}

/// Like [`pack`], as a tar.gz whose entries all lie under `top/`.
pub fn pack_tar_gz(folder: &Path, top: &str, keep: &dyn Fn(&Path) -> bool) -> Result<Vec<u8>> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    append(&mut tar, Path::new(top), &Kind::Folder)?;
    for entry in tree::list(folder, keep)? {
        append(&mut tar, &Path::new(top).join(entry.name), &entry.kind)?;
    }
    tar.into_inner().and_then(GzEncoder::finish).context(|| cannot_pack(folder))
}

fn append(tar: &mut tar::Builder<impl io::Write>, name: &Path, kind: &Kind) -> Result<()> {
    let mut header = Header::new_gnu();
    header.set_mode(mode(kind));
    header.set_mtime(FIXED_TIME);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    let appended = match kind {
        Kind::Folder => {
            header.set_entry_type(EntryType::Directory);
            tar.append_data(&mut header, name, io::empty())
        }
        Kind::Link(target) => {
            header.set_entry_type(EntryType::Symlink);
            tar.append_link(&mut header, name, target)
        }
        Kind::File(file) => {
            let file = file.open()?;
            let size = file.metadata().context(|| cannot_pack(name))?.len();
            header.set_entry_type(EntryType::Regular);
            header.set_size(size);
            tar.append_data(&mut header, name, file.take(size))
        }
    };
    appended.context(|| cannot_pack(name))
}

fn mode(kind: &Kind) -> u32 {
    match kind {
        Kind::File(file) if !file.executable => 0o644,
        _ => 0o755,
    }
}

fn zip_name(path: &Path) -> Result<&str> {
    path.to_str()
        .ok_or_else(|| Error::new(format!("{}: its name is not UTF-8", cannot_pack(path))).help("rename it"))
}

fn cannot_pack(path: &Path) -> String {
    format!("cannot pack `{}`", path.display())
}
