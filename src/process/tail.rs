//! Follows a file that another process appends to, from where the last reader of it has stopped.

use std::fs::{self, File, OpenOptions};
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Tail {
    reader: Option<BufReader<File>>,
    /// The start of a line whose end is not written yet.
    partial: Vec<u8>,
    /// The end of the last line that has been given.
    offset: u64,
    offset_file: Option<File>,
    has_unsynced_lines: bool,
}

impl Tail {
    /// A file that cannot be read gives no lines: that must not end the watch over a running child.
    /// Nor does an `offset_path` that cannot be used, which at worst has lines given twice.
    pub fn new(path: &Path, offset_path: PathBuf) -> Self {
        let stored = fs::read(&offset_path).ok().and_then(|bytes| bytes.try_into().ok());
        let offset = stored.map_or(0, u64::from_le_bytes);
        let file =
            File::open(path).and_then(|mut file| file.seek(SeekFrom::Start(offset)).map(|_| file)).ok();
        let offset_file = OpenOptions::new().write(true).create(true).truncate(false).open(offset_path).ok();
        Self {
            reader: file.map(BufReader::new),
            partial: Vec::new(),
            offset,
            offset_file,
            has_unsynced_lines: false,
        }
    }

    pub fn read_lines(&mut self, mut each: impl FnMut(&str)) {
        while let Some(reader) = &mut self.reader
            && reader.read_until(b'\n', &mut self.partial).is_ok()
            && self.partial.ends_with(b"\n")
        {
            each(String::from_utf8_lossy(&self.partial).trim_end());
            self.pass_line();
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
            self.pass_line();
        }
    }

    fn pass_line(&mut self) {
        self.offset += self.partial.len() as u64;
        self.partial.clear();
        self.has_unsynced_lines = true;
        if let Some(file) = &self.offset_file {
            file.write_all_at(&self.offset.to_le_bytes(), 0).ok();
        }
    }
}
