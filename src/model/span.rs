//! Where in a user's file a value was written.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::mask::{keys_in_query, password_in_url};

/// The bytes of a long line that are quoted before the start of a span, and after it.
const QUOTED_BEFORE: usize = 100;
const QUOTED_AFTER: usize = 100;
const LONGEST_URL: usize = 2000;
const CUT: &str = "...";

/// The name and text of a file that a diagnostic may quote.
pub struct SourceFile {
    /// This is the name that the user would give it: a path relative to the blueprint, or a URL.
    pub name: String,
    pub text: String,
    /// Inputs and settings may hold passwords, so a diagnostic quotes one line of them at most.
    pub confidential: bool,
    /// The lines, and the characters of the next line, that come before `text` if it is only a part of the file.
    left_out: (usize, usize),
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(name: &str, text: String, confidential: bool) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            text,
            confidential,
            left_out: (0, 0),
            line_starts: OnceLock::new(),
        })
    }

    /// The number of the line that holds the byte `at`, and its bytes without the newline.
    pub fn line_at(&self, at: usize) -> (usize, Range<usize>) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let number = starts.partition_point(|start| *start <= at);
        (number, starts[number - 1]..starts.get(number).map_or(self.text.len(), |next| next - 1))
    }
}

/// What a diagnostic quotes: part of one line, whatever the size of the span or the line.
pub struct Excerpt {
    pub text: String,
    /// The bytes of `text` that belong to the span.
    pub marked: Range<usize>,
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
        self.file.left_out.0 + self.file.line_at(self.start as usize).0
    }

    /// In characters, counted from 1.
    pub fn column(&self) -> usize {
        let start = self.start as usize;
        self.file.left_out.1 + self.file.text[self.file.line_at(start).1.start..start].chars().count() + 1
    }

    /// The span's first line, cut short if it is long, with the password of any URL masked.
    pub fn excerpt(&self) -> Excerpt {
        let (text, span) = (&self.file.text, self.bytes());
        let line = self.file.line_at(span.start).1;
        let from = text.floor_char_boundary(span.start.saturating_sub(QUOTED_BEFORE)).max(line.start);
        let to = text.floor_char_boundary(span.start + QUOTED_AFTER).min(line.end);
        let mark = |is_cut| if is_cut { CUT } else { "" };
        let (before, after) = (mark(from > line.start), mark(to < line.end));

        // A URL may begin or end beyond the cut, so more is masked than is shown.
        let wide_from = text.floor_char_boundary(from.saturating_sub(LONGEST_URL)).max(line.start);
        let wide_to = text.floor_char_boundary(to + LONGEST_URL).min(line.end);
        let masked = starred(&text[wide_from..wide_to]);
        let place = |at: usize| before.len() + at.min(to) - from;
        Excerpt {
            text: format!("{before}{}{after}", &masked[from - wide_from..to - wide_from]),
            marked: place(span.start)..place(span.end),
        }
    }
}

/// Every byte of a URL's password becomes `*`, so that all else keeps its place.
fn starred(text: &str) -> String {
    let mut masked = text.to_owned();
    for (at, _) in text.match_indices("://") {
        if let Some(password) = password_in_url(&text[at..]) {
            masked.replace_range(at + password.start..at + password.end, &"*".repeat(password.len()));
        }
    }
    for key in keys_in_query(text) {
        masked.replace_range(key.clone(), &"*".repeat(key.len()));
    }
    masked
}

/// A span as it is sent to another process, with no more of its file than a diagnostic quotes.
#[derive(Serialize, Deserialize)]
struct Quoted {
    file: String,
    confidential: bool,
    left_out: (usize, usize),
    text: String,
    bytes: Range<usize>,
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Excerpt { text, marked } = self.excerpt();
        let columns = (self.column() - 1).saturating_sub(text[..marked.start].chars().count());
        let (file, confidential) = (self.file.name.clone(), self.file.confidential);
        Quoted { file, confidential, left_out: (self.line() - 1, columns), text, bytes: marked }
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Quoted { file: name, confidential, left_out, text, bytes } = Quoted::deserialize(deserializer)?;
        let file = SourceFile { name, text, confidential, left_out, line_starts: OnceLock::new() };
        Ok(Self::new(&Arc::new(file), bytes))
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
