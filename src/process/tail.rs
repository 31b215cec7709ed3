//! Follows a file that another process appends to.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

pub struct Tail {
    reader: Option<BufReader<File>>,
    /// The start of a line whose end is not written yet.
    partial: Vec<u8>,
    has_unsynced_lines: bool,
}

impl Tail {
    /// A file that cannot be read gives no lines: that must not end the watch over a running child.
    pub fn new(path: &Path) -> Self {
        Self {
            reader: File::open(path).ok().map(BufReader::new),
            partial: Vec::new(),
            has_unsynced_lines: false,
        }
    }

    pub fn read_lines(&mut self, mut each: impl FnMut(&str)) {
        let Some(reader) = &mut self.reader else { return };
        while reader.read_until(b'\n', &mut self.partial).is_ok() && self.partial.ends_with(b"\n") {
            each(String::from_utf8_lossy(&self.partial).trim_end());
            self.partial.clear();
            self.has_unsynced_lines = true;
        }
    }

    pub fn sync(&mut self) {
        if let Some(reader) = self.reader.as_ref().filter(|_| self.has_unsynced_lines) {
            self.has_unsynced_lines = reader.get_ref().sync_all().is_err();
        }
    }

    pub fn finish(mut self, mut each: impl FnMut(&str)) {
        self.read_lines(&mut each);
        if !self.partial.is_empty() {
            each(&String::from_utf8_lossy(&self.partial));
        }
    }
}
