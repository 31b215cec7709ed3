//! The words that the command line and the console share: values, times, plans and drift reports as text.

pub mod drift;
pub mod events;
pub mod graph;
pub mod line_diff;
mod losses;
pub mod markdown;
pub mod plan;
mod reading;
pub mod resource_diff;

use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::Value as Json;

pub use crate::model::time_text as time;
use crate::store::DriftVerdict;
pub use reading::{read_label, read_pair, read_time};

/// Beyond this, text shows only the start of a value: `terraform_source` can run to megabytes.
const LONGEST_TEXT: usize = 4000;

/// Strips the control characters that would let a module's output drive the terminal.
pub fn printable(text: &str) -> String {
    console::strip_ansi_codes(text).replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

/// A value as plain text, cut short if it is very long.
pub fn cell(value: &Json) -> String {
    let text = match value {
        Json::Null => String::new(),
        Json::String(text) => printable(text),
        other => other.to_string(),
    };
    match text.chars().nth(LONGEST_TEXT) {
        Some(_) => format!("{}... ({} bytes; see --json)", &text[..text.floor_char_boundary(60)], text.len()),
        None => text,
    }
}

pub fn compare(a: &Json, b: &Json) -> Ordering {
    match (a.as_f64(), b.as_f64()) {
        (Some(a), Some(b)) => a.total_cmp(&b),
        _ => cell(a).cmp(&cell(b)),
    }
}

/// A drift verdict with its age, short enough for a table's cell.
pub fn verdict(verdict: &DriftVerdict) -> String {
    format!("{} {}{}", verdict.status.word(), age(verdict.checked_at), drift::remarks(verdict))
}

pub fn age(at: Timestamp) -> String {
    match (Timestamp::now().as_second() - at.as_second()).max(0) {
        seconds @ ..120 => format!("{seconds}s ago"),
        seconds @ ..7200 => format!("{}m ago", seconds / 60),
        seconds @ ..172_800 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86400),
    }
}
