//! Reads the entries of a zip or tar archive and hands them to a writer, which keeps them in their folder.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;
use tar::EntryType;
use zip::ZipArchive;

use super::survey::{Survey, check_stated_entries};
use crate::model::{Error, Result};
use crate::source::check_stop;
use crate::source::content::{Content, Format, TAR_BLOCK};
use crate::source::tree::Writer;

/// Twice what `xz -9` needs to unpack. The file says how much is to be set aside.
const MOST_XZ_MEMORY_KIB: u32 = 140_000;
const LONGEST_LINK: u64 = 4096;
/// Long names and attributes are read into memory, and no entry's size accounts for them.
const LARGEST_TAR_HEADER: u64 = 4_000_000;

/// Unpacks an archive that kedge packed itself, over whatever `into` holds.
pub fn unpack(archive: impl Read + Seek, into: &Path) -> Result<()> {
    let mut writer = Writer::new(into, &())?;
    extract_within(archive, Survey::default(), &mut writer)?;
    writer.finish()
}

/// As `unpack`, but within the limits for an archive that somebody else has made.
pub fn unpack_received(archive: impl Read + Seek, into: &Path) -> Result<()> {
    let mut writer = Writer::new(into, &())?;
    extract(archive, &mut writer)?;
    writer.finish()
}

/// Unpacks a zip, tar, tar.gz, tar.bz2 or tar.xz, recognised by content. Past a limit, nothing is written.
pub fn extract(mut archive: impl Read + Seek, writer: &mut Writer) -> Result<()> {
    let packed_size = archive.seek(SeekFrom::End(0)).map_err(unreadable)?;
    extract_within(archive, Survey::in_proportion_to(packed_size), writer)
}

fn extract_within(mut archive: impl Read + Seek, mut survey: Survey, writer: &mut Writer) -> Result<()> {
    let format = match Content::of_file(&mut archive)? {
        Content::Archive(format) => format,
        other => return Err(not_an_archive(other.description())),
    };
    let mut archive = BufReader::new(archive);
    if format == Format::Zip {
        return extract_zip(archive, survey, writer);
    }
    // A tar has no index, so it is read twice.
    each_tar_entry(&mut archive, format, |entry| {
        check_stop(writer.watch())?;
        survey.tar_entry(&entry)
    })?;
    archive.rewind().map_err(unreadable)?;
    each_tar_entry(&mut archive, format, |entry| extract_tar_entry(entry, writer))
}

fn extract_zip(mut archive: impl Read + Seek, mut survey: Survey, writer: &mut Writer) -> Result<()> {
    check_stated_entries(&mut archive)?;
    let mut zip = ZipArchive::new(archive).map_err(unreadable)?;
    for index in 0..zip.len() {
        survey.entry(zip.by_index_raw(index).map_err(unreadable)?.size())?;
    }
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(unreadable)?;
        let mut text = entry.name().map_err(unreadable)?.to_string();
        // Some programs on Windows write backslashes between folders. In kedge's own zips they are in names.
        if survey.is_foreign() {
            text = text.replace('\\', "/");
        }
        let name = Path::new(&text);
        if matches!(text.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]) {
            return Err(Error::new(format!("the entry `{text}` would be written outside its folder"))
                .help("make the archive again, with relative names"));
        }
        if text.ends_with('/') || entry.is_dir() {
            writer.folder(name)?;
        } else if entry.is_symlink() {
            let mut target = String::new();
            entry.by_ref().take(LONGEST_LINK).read_to_string(&mut target).map_err(unreadable)?;
            writer.link(name, Path::new(&target))?;
        } else {
            let (size, executable) = (entry.size(), is_executable(entry.unix_mode()));
            writer.file(name, entry, size, executable)?;
        }
    }
    Ok(())
}

fn each_tar_entry(
    archive: &mut dyn Read,
    format: Format,
    mut take: impl FnMut(tar::Entry<&mut dyn Read>) -> Result<()>,
) -> Result<()> {
    let stream: &mut dyn Read = match format {
        Format::TarGz => &mut MultiGzDecoder::new(archive),
        Format::TarBz2 => &mut MultiBzDecoder::new(archive),
        Format::TarXz => &mut XzReader::new_mem_limit(archive, true, MOST_XZ_MEMORY_KIB),
        Format::Tar | Format::Zip => archive,
    };
    let mut head = Vec::new();
    stream.take(TAR_BLOCK as u64).read_to_end(&mut head).map_err(unreadable)?;
    if Content::of(&head) != Content::Archive(Format::Tar) {
        return Err(not_an_archive("a single compressed file"));
    }
    let allowance = Cell::new(LARGEST_TAR_HEADER);
    let mut rationed = Rationed { inner: head.as_slice().chain(stream), allowance: &allowance };
    let mut tar = tar::Archive::new(&mut rationed as &mut dyn Read);
    for entry in tar.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        allowance.set(entry.size().saturating_add(LARGEST_TAR_HEADER));
        take(entry)?;
    }
    // The checksum comes after the last entry. Padding that follows it is no damage.
    match io::copy(&mut tar.into_inner(), &mut io::sink()) {
        Err(error) if error.to_string().contains("checksum") => Err(unreadable(error)),
        _ => Ok(()),
    }
}

fn extract_tar_entry(entry: tar::Entry<impl Read>, writer: &mut Writer) -> Result<()> {
    let name = entry.path().map_err(unreadable)?.into_owned();
    let target = entry.link_name().map_err(unreadable)?.unwrap_or_default().into_owned();
    match entry.header().entry_type() {
        EntryType::Directory => writer.folder(&name),
        // The oldest format marks a folder by its name alone.
        EntryType::Regular if entry.path_bytes().ends_with(b"/") => writer.folder(&name),
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            let (size, executable) = (entry.size(), is_executable(entry.header().mode().ok()));
            writer.file(&name, entry, size, executable)
        }
        EntryType::Symlink => writer.link(&name, &target),
        EntryType::Link => writer.hard_link(&name, &target),
        // Devices, pipes, and notes such as the commit that `git archive` records.
        _ => Ok(()),
    }
}

/// A reader that fails once it has given out its allowance.
struct Rationed<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("an entry's header is too large"))?);
        Ok(count)
    }
}

fn is_executable(mode: Option<u32>) -> bool {
    mode.is_some_and(|mode| mode & 0o100 != 0)
}

fn not_an_archive(description: &str) -> Error {
    Error::new(format!("it is {description}, not a zip or tar archive"))
        .help("give a zip, tar, tar.gz, tar.bz2 or tar.xz archive")
}

pub(super) fn unreadable(cause: impl fmt::Display) -> Error {
    Error::new(format!("the archive cannot be read: {cause}"))
        .help("it may be damaged, cut short or encrypted: replace it with a plain zip or tar.gz")
}
