//! Results, as JSON for programs or as text for people.

use std::io::{self, Write};

use serde_json::Value as Json;

use crate::model::Reveal;
use crate::view::time;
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
        if self.json {
            print_line(&object.to_string());
        } else {
            let mut text = String::new();
            write_outline(&mut text, object, 0);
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

fn write_outline(text: &mut String, value: &Json, depth: usize) {
    let indent = "  ".repeat(depth);
    let entries: Vec<(String, &Json)> = match value {
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| (format!("{}:", printable(key)), value)).collect()
        }
        Json::Array(items) if items.iter().any(Json::is_object) => {
            items.iter().map(|item| ("-".to_owned(), item)).collect()
        }
        _ => Vec::new(),
    };
    if entries.is_empty() {
        let shown = if value.is_null() { "null".to_owned() } else { cell(value) };
        text.push_str(&format!(" {}", shown.trim_end().replace('\n', &format!("\n{indent}"))));
    }
    for (label, value) in entries {
        text.push_str(&format!("\n{indent}{label}"));
        write_outline(text, value, depth + 1);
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
