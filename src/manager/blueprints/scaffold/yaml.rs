//! Writes YAML line by line, so that it can have comments.
//!
//! `serde_yaml` has none, and writes YAML 1.2: it leaves `yes` and `22:22` bare, which a blueprint reads otherwise.

use crate::blueprint::Call;
use crate::model::{Data, Reveal, Value};

const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
const LONGEST_FLOW: usize = 60;

#[derive(Default)]
pub struct Yaml(pub String);

impl Yaml {
    pub fn line(&mut self, depth: usize, text: &str) {
        let indent = if text.is_empty() { 0 } else { depth };
        self.0.extend([&"  ".repeat(indent), text, "\n"]);
    }

    pub fn comment(&mut self, depth: usize, text: &str) {
        self.line(depth, &format!("# {}", text.replace(|c| !is_printable(c), " ")));
    }

    pub fn entry(&mut self, depth: usize, key: &str, value: &Value) {
        self.after(depth, &format!("{}:", scalar(key)), value);
    }

    fn after(&mut self, depth: usize, start: &str, value: &Value) {
        let flow = flow(value);
        match &value.data {
            _ if Call::of(value).is_some() => self.line(depth, &format!("{start} {flow}")),
            Data::Text(text) if fits_block(text) => {
                self.line(depth, &format!("{start} {}", if text.ends_with('\n') { "|" } else { "|-" }));
                text.lines().for_each(|line| self.line(depth + 1, line));
            }
            Data::Text(text) if is_plain(text, ",;'\"`?!*[]{}&%|<>:") => {
                self.line(depth, &format!("{start} {text}"))
            }
            Data::List(items) if flow.len() > LONGEST_FLOW => {
                self.line(depth, start);
                items.iter().for_each(|item| self.after(depth + 1, "-", item));
            }
            Data::Map(entries) if flow.len() > LONGEST_FLOW => {
                let mut body = Self::default();
                entries.iter().for_each(|(key, value)| body.entry(depth + 1, &key.text, value));
                // An item's first entry stands beside its dash.
                let body =
                    if start == "-" { format!(" {}", body.0.trim_start()) } else { format!("\n{}", body.0) };
                self.0.extend([&"  ".repeat(depth), start, &body]);
            }
            _ => self.line(depth, &format!("{start} {flow}")),
        }
    }
}

/// Text as it may stand anywhere.
pub fn scalar(text: &str) -> String {
    if is_plain(text, "") {
        return text.to_owned();
    }
    if text.chars().all(is_printable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if is_printable(c) => c.to_string(),
        _ => format!("\\u{:04x}", u32::from(c)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

pub fn flow(value: &Value) -> String {
    match &value.data {
        Data::Text(text) => scalar(text),
        // Never with an exponent, for which YAML 1.1 has rules of its own.
        Data::Float(number) => number.to_string(),
        Data::List(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Data::Map(entries) => {
            let entries =
                entries.iter().map(|(key, value)| format!("{}: {}", scalar(&key.text), flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        _ => value.to_json(Reveal::Yes).to_string(),
    }
}

fn is_plain(text: &str, more_signs: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || "/_".contains(c))
        && text.chars().all(|c| c.is_alphanumeric() || " _-./()=+@".contains(c) || more_signs.contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !WORDS.contains(&text.to_lowercase().as_str())
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && text.chars().all(|c| c == '\n' || is_printable(c))
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
