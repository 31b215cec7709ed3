//! Reads the entries of a zip or tar archive and hands them to a writer, which keeps them in their folder.

use std::cell::Cell;
use std::fmt;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use tar::EntryType;
use zip::ZipArchive;

use crate::model::{Error, Result};
use crate::source::content::{Content, Format, TAR_BLOCK};
use crate::source::tree::{Budget, Writer};

const LONGEST_LINK: u64 = 4096;
/// Long names and attributes are read into memory, and no entry's size accounts for them.
const LARGEST_TAR_HEADER: u64 = 4_000_000;

/// Unpacks a zip, tar, tar.gz or tar.bz2, recognised by content, over whatever `into` holds.
pub fn unpack(archive: impl Read + Seek, into: &Path) -> Result<()> {
    let mut writer = Writer::new(into, &())?;
    extract(archive, &mut writer)?;
    writer.finish()
}

pub fn extract(mut archive: impl Read + Seek, writer: &mut Writer) -> Result<()> {
    let content = Content::of_file(&mut archive)?;
    let mut archive = BufReader::new(archive);
    match content {
        Content::Archive(Format::Zip) => extract_zip(archive, writer),
        Content::Archive(Format::Tar) => extract_tar(&mut archive, writer),
        Content::Archive(Format::TarGz) => extract_tar(&mut MultiGzDecoder::new(archive), writer),
        Content::Archive(Format::TarBz2) => extract_tar(&mut MultiBzDecoder::new(archive), writer),
        other => Err(not_an_archive(other.description())),
    }
}

fn extract_zip(archive: impl Read + Seek, writer: &mut Writer) -> Result<()> {
    let mut zip = ZipArchive::new(archive).map_err(unreadable)?;
    // A zip states its totals, so one that is too large is refused before anything is written.
    let size = zip.decompressed_size().map_or(0, |size| u64::try_from(size).unwrap_or(u64::MAX));
    Budget::default().spend(zip.len() as u64, size)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(unreadable)?;
        let text = entry.name().map_err(unreadable)?.replace('\\', "/");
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

fn extract_tar(stream: &mut dyn Read, writer: &mut Writer) -> Result<()> {
    let mut head = Vec::new();
    stream.take(TAR_BLOCK as u64).read_to_end(&mut head).map_err(unreadable)?;
    if Content::of(&head) != Content::Archive(Format::Tar) {
        return Err(not_an_archive("a single compressed file"));
    }
    let allowance = Cell::new(LARGEST_TAR_HEADER);
    let mut tar = tar::Archive::new(Rationed { inner: head.as_slice().chain(stream), allowance: &allowance });
    // Entries that are skipped have to be decompressed too.
    let mut budget = Budget::default();
    for entry in tar.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        budget.spend(1, entry.size())?;
        allowance.set(entry.size() + LARGEST_TAR_HEADER);
        extract_tar_entry(entry, writer)?;
    }
    // gzip keeps its checksum after the last entry. Padding that follows it is no damage.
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
        .help("give a zip, tar, tar.gz or tar.bz2 archive")
}

fn unreadable(cause: impl fmt::Display) -> Error {
    Error::new(format!("the archive cannot be read: {cause}"))
        .help("it may be damaged, cut short or encrypted: replace it with a plain zip or tar.gz")
}
