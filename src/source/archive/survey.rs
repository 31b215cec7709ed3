//! Counts what an archive would unpack to, so that one past a limit is refused before anything is written.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use super::unpack::unreadable;
use crate::model::{Error, Result};
use crate::source::tree::{Budget, check_depth};

/// Source code shrinks about fivefold, and a run of zeros a thousandfold.
const MOST_EXPANSION: u64 = 100;
/// Up to this size, an archive may be as well compressed as it likes.
const ALWAYS_ALLOWED: u64 = 200_000_000;
/// The records that end a large zip: one with the counts, one that points at it, and the classic one.
const ZIP64_END: usize = 56;
const ZIP64_LOCATOR: usize = 20;
const ZIP_END_WITH_COMMENT: usize = 22 + u16::MAX as usize;

#[derive(Default)]
pub struct Survey {
    budget: Budget,
    packed_size: Option<u64>,
    unpacked_size: u64,
    /// Where the last tar entry's content ends.
    position: u64,
    /// A hard link is unpacked as a copy, so it counts as much as its target.
    sizes: HashMap<PathBuf, u64>,
}

impl Survey {
    pub fn in_proportion_to(packed_size: u64) -> Self {
        Self { packed_size: Some(packed_size), ..Self::default() }
    }

    /// Whether someone other than kedge has packed the archive.
    pub fn is_foreign(&self) -> bool {
        self.packed_size.is_some()
    }

    pub fn entry(&mut self, size: u64) -> Result<()> {
        self.budget.spend(1, size)?;
        self.unpacked_size += size;
        let allowed = |packed: u64| packed.saturating_mul(MOST_EXPANSION).max(ALWAYS_ALLOWED);
        if self.packed_size.is_some_and(|packed| self.unpacked_size > allowed(packed)) {
            let megabytes = ALWAYS_ALLOWED / 1_000_000;
            return Err(Error::new(format!(
                "it unpacks to more than the limit of {megabytes} MB and {MOST_EXPANSION} times its own size"
            ))
            .help("check that this is the right archive; if it is, unpack it and give the folder"));
        }
        Ok(())
    }

    pub fn tar_entry(&mut self, entry: &tar::Entry<impl Read>) -> Result<()> {
        let name = comparable(&entry.path().map_err(unreadable)?);
        check_depth(&name)?;
        let target = entry.link_name().map_err(unreadable)?;
        let target = target.filter(|_| entry.header().entry_type().is_hard_link());
        let copied = target.and_then(|target| self.sizes.get(&comparable(&target)).copied());
        let size = entry.size().saturating_add(copied.unwrap_or(0));
        // Long names and attributes lie between entries, and have to be decompressed too.
        let headers = entry.raw_file_position().saturating_sub(self.position);
        self.position = entry.raw_file_position().saturating_add(entry.header().entry_size().unwrap_or(0));
        self.entry(size.saturating_add(headers))?;
        if size > 0 {
            self.sizes.insert(name, size);
        }
        Ok(())
    }
}

fn comparable(name: &Path) -> PathBuf {
    name.components().filter(|part| *part != Component::CurDir).collect()
}

/// Opening a zip reads its whole index into memory, so the number of entries is looked up first.
pub fn check_stated_entries(zip: &mut (impl Read + Seek)) -> Result<()> {
    let mut tail = Vec::new();
    let longest_tail = (ZIP64_END + ZIP64_LOCATOR + ZIP_END_WITH_COMMENT) as u64;
    zip.seek(SeekFrom::End(0))
        .and_then(|size| zip.seek(SeekFrom::Start(size.saturating_sub(longest_tail))))
        .and_then(|_| zip.read_to_end(&mut tail))
        .map_err(unreadable)?;
    Budget::default().spend(zip64_entries(&tail).unwrap_or(0), 0)
}

/// A zip without this record has at most 65,535 entries.
fn zip64_entries(tail: &[u8]) -> Option<u64> {
    let end = tail.windows(4).rposition(|magic| magic == b"PK\x05\x06")?;
    let record = tail[end.checked_sub(ZIP64_END + ZIP64_LOCATOR)?..].strip_prefix(b"PK\x06\x06")?;
    Some(u64::from_le_bytes(*record[28..].first_chunk()?))
}
