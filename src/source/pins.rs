//! The checksum that each downloaded program had at first use. It outlasts the cache, and is part of a backup.
//!
//! The file has a line for each download: its checksum, a hash of its location, and the location as it may be shown.
//! The last line for a location holds.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::address::Address;
use super::checksum::Checksum;
use crate::model::{Context, Error, Result};

/// The file's name in a home.
pub const PINS: &str = "pinned-checksums";

pub struct Pin<'a> {
    file: PathBuf,
    address: &'a Address,
    key: String,
}

impl<'a> Pin<'a> {
    pub fn of(address: &'a Address, file: &Path) -> Self {
        Self { file: file.to_owned(), address, key: Checksum::of_text(&address.in_full()).to_string() }
    }

    pub fn read(&self) -> Result<Option<Checksum>> {
        let text = match fs::read_to_string(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.context(|| format!("cannot read {}", self.file.display()))?,
        };
        Ok(text.lines().rev().find_map(|line| {
            let mut words = line.split_whitespace();
            Checksum::parse(words.next()?).filter(|_| words.next() == Some(&self.key))
        }))
    }

    pub fn set(&self, checksum: &Checksum) -> Result<()> {
        if self.read()?.as_ref() == Some(checksum) {
            return Ok(());
        }
        let line = format!("{checksum} {} {}\n", self.key, self.address.to_string().escape_debug());
        let file = File::options().create(true).append(true).open(&self.file);
        file.and_then(|mut file| file.write_all(line.as_bytes()).and_then(|()| file.sync_all()))
            .context(|| format!("cannot write {}", self.file.display()))
    }
}

pub fn has_changed(first: &Checksum, now: &Checksum) -> Error {
    Error::new(format!("it has changed since its first use: its checksum was {first}, and is now {now}"))
        .help("if you trust the new file, give its `sha256`, or list it in a `SHA256SUMS` file beside it")
}
