//! Results, as JSON for programs or as text for people.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::Value as Json;

use crate::model::Reveal;
use crate::view::{Part, Row, time};
pub use crate::view::{cell, printable};

pub struct Output {
    pub format: Option<super::Format>,
    pub json: bool,
    pub reveal: Reveal,
    pub quiet: bool,
    pub verbose: bool,
}

impl Output {
    /// One thing in full.
    pub fn object(&self, object: &Json) {
        self.in_full(object, |text| write_outline(text, Part::Json(object), 0));
    }

    pub fn row(&self, row: &Row) {
        self.in_full(row, |text| write_entries(text, row.entries(), 0));
    }

    fn in_full(&self, object: &impl Serialize, outline: impl FnOnce(&mut String)) {
        if self.json {
            print_with(|out| Ok(serde_json::to_writer(out, object)?));
        } else {
            let mut text = String::new();
            outline(&mut text);
            print_line(text.trim());
        }
    }

    /// What a command has done: `object` for programs, a sentence for people.
    pub fn done(&self, object: &Json, sentence: &str) {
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

/// A reader that has gone away, as `head` does, is no reason to stop a run.
pub fn print_line(text: &str) {
    writeln!(io::stdout().lock(), "{text}").ok();
}

/// As `print_line`, for what may be too large to be held as text.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| writeln!(out)).and_then(|()| out.flush()).ok();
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

/// By the sign that it starts with.
pub fn coloured(line: &str) -> String {
    match line.chars().next() {
        Some('+') => console::style(line).green(),
        Some('-') => console::style(line).red(),
        Some('!') => console::style(line).yellow(),
        _ => console::style(line),
    }
    .to_string()
}
