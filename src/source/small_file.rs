//! Reads a file of the user's into memory, unless it is far too large for what it should be.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::http::too_large;
use crate::model::{Context, Result};

/// Several times a blueprint of 10,000 nodes.
pub(super) const LARGEST_SMALL_FILE: u64 = 16_000_000;

/// `name` is what errors call the file.
pub fn read_small_file(path: &Path, name: &str) -> Result<Vec<u8>> {
    read_file_up_to(LARGEST_SMALL_FILE, path, name)
}

/// It may be a pipe, whose size is known only by reading it.
pub fn read_file_up_to(limit: u64, path: &Path, name: &str) -> Result<Vec<u8>> {
    let reading = || format!("cannot read {name}");
    let (file, mut content) = (File::open(path).context(reading)?, Vec::new());
    if file.metadata().context(reading)?.len() > limit
        || file.take(limit + 1).read_to_end(&mut content).context(reading)? as u64 > limit
    {
        return Err(too_large(limit).within(reading()));
    }
    Ok(content)
}
