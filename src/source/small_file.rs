//! Reads a file that a person wrote into memory, unless it is far too large to be one.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::http::too_large;
use crate::model::{Context, Result};

/// Several times a blueprint of 10,000 nodes.
pub(super) const LARGEST_SMALL_FILE: u64 = 16_000_000;

/// `name` is what errors call the file. It may be a pipe, whose size is known only by reading it.
pub fn read_small_file(path: &Path, name: &str) -> Result<Vec<u8>> {
    let reading = || format!("cannot read {name}");
    let mut content = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_SMALL_FILE + 1).read_to_end(&mut content))
        .context(reading)?;
    if content.len() as u64 > LARGEST_SMALL_FILE {
        return Err(too_large(LARGEST_SMALL_FILE).within(reading()));
    }
    Ok(content)
}
