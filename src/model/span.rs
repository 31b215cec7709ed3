//! Where in a user's file a value was written.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub struct SourceFile {
    /// As the user would name it: a path relative to the blueprint, or a URL.
    pub name: String,
    pub text: String,
}

/// A stretch of a file. It keeps the file alive, so a diagnostic can quote it at any later time.
#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    start: u32,
    end: u32,
}

impl Span {
    /// `bytes` is narrowed to whole characters inside the file.
    pub fn new(file: &Arc<SourceFile>, bytes: Range<usize>) -> Self {
        let offset = |at: usize| file.text.floor_char_boundary(at.min(u32::MAX as usize)) as u32;
        let start = offset(bytes.start);
        Self { file: Arc::clone(file), start, end: offset(bytes.end).max(start) }
    }

    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.file.text[..self.start as usize].matches('\n').count() + 1
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
