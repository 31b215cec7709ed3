//! Results, as JSON for programs or as text for people.

use std::io::{self, BufWriter, Write};
use std::sync::OnceLock;

use crate::api::{Part, Row, ToRow};
use crate::model::{Error, Result, Reveal};
use crate::text::time;
pub use crate::text::{cell, printable};

const BUFFER_BYTES: usize = 64 * 1024;

/// This keeps the error of the first result that could not be written.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Output {
    pub format: Option<super::Format>,
    pub json: bool,
    pub reveal: Reveal,
    pub quiet: bool,
    pub verbose: bool,
}

impl Output {
    /// Prints one thing in full.
    pub fn object(&self, object: impl ToRow) {
        self.row(&object.to_row());
    }

    pub fn row(&self, row: &Row) {
        let mut text = String::new();
        if self.json {
            return print_with(|out| Ok(serde_json::to_writer(out, row)?));
        }
        match row.entries().next() {
            Some(_) => write_entries(&mut text, row.entries(), 0),
            None => write_outline(&mut text, Part::Json(&row.object), 0),
        }
        print_line(text.trim());
    }

    /// What a command has done: `object` for programs, a sentence for people.
    pub fn done(&self, object: impl ToRow, sentence: &str) {
        if self.json {
            self.object(object);
        } else {
            self.say(sentence);
        }
    }

    /// A sentence that a program has no use for.
    pub fn say(&self, sentence: &str) {
        if !self.json && !self.quiet {
            print_line(sentence);
        }
    }
}

/// A failure does not stop the command, which may be in the middle of a run. `check_printed` reports it at the end.
pub fn print_line(text: &str) {
    print_with(|out| out.write_all(text.as_bytes()));
}

/// As `print_line`, for what may be too large to be held as text.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
    note_failure(write(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()));
}

/// Adds no line end.
pub fn print_bytes(bytes: &[u8]) {
    let mut out = io::stdout().lock();
    note_failure(out.write_all(bytes).and_then(|()| out.flush()));
}

pub fn note_failure(printed: io::Result<()>) {
    if let Err(cause) = printed {
        FAILURE.get_or_init(|| cause);
    }
}

/// A reader that has gone away, as `head` does, has all that it wanted.
pub fn check_printed() -> Result<()> {
    match FAILURE.get() {
        Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        _ => check_delivered(),
    }
}

/// For a result that is shown only once, and so is lost with a closed pipe too.
pub fn check_delivered() -> Result<()> {
    FAILURE.get().map_or(Ok(()), |cause| {
        Err(Error::new(format!("cannot write the result to standard output: {cause}"))
            .help("send it to a place that has room for it"))
    })
}

pub fn eprint_line(text: &str) {
    writeln!(io::stderr().lock(), "{text}").ok();
}

/// For a command that runs until it is stopped.
pub fn log_line(text: &str) {
    eprint_line(&format!("{} {}", time(jiff::Timestamp::now()), printable(text)));
}

pub fn warning(text: &str) -> String {
    format!("{} {}", console::style("warning:").for_stderr().yellow().bold(), printable(text))
}

fn write_outline(text: &mut String, part: Part, depth: usize) {
    if let Some(entries) = part.entries().filter(|entries| !entries.is_empty()) {
        return write_entries(text, entries.into_iter(), depth);
    }
    let indent = "  ".repeat(depth);
    if let Some(items) = part.items().filter(|items| items.iter().any(|item| item.entries().is_some())) {
        for item in items {
            text.push_str(&format!("\n{indent}-"));
            write_outline(text, item, depth + 1);
        }
    } else {
        let value = part.to_json();
        let shown = if value.is_null() { "null".to_owned() } else { cell(&value) };
        text.push_str(&format!(" {}", shown.trim_end().replace('\n', &format!("\n{indent}"))));
    }
}

fn write_entries<'a>(text: &mut String, entries: impl Iterator<Item = (&'a str, Part<'a>)>, depth: usize) {
    for (key, part) in entries {
        text.push_str(&format!("\n{}{}:", "  ".repeat(depth), printable(key)));
        write_outline(text, part, depth + 1);
    }
}

/// Colours a line by the sign that it starts with.
pub fn coloured(line: &str) -> String {
    match line.chars().next() {
        Some('+') => console::style(line).green(),
        Some('-') => console::style(line).red(),
        Some('!') => console::style(line).yellow(),
        _ => console::style(line),
    }
    .to_string()
}
