//! Two long values, compared line by line.

use std::time::Duration;

use console::style;
use serde_json::Value as Json;
use similar::{ChangeTag, TextDiff};

use super::output::cell;
use crate::model::{Reveal, Value};

const CONTEXT: usize = 2;

pub fn lines(old: &Value, new: &Value, reveal: Reveal) -> Vec<String> {
    let (old, new) = (spread(old, reveal), spread(new, reveal));
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old, &new);
    let mut lines = Vec::new();
    for (place, group) in diff.grouped_ops(CONTEXT).iter().enumerate() {
        lines.extend((place > 0).then(|| "  ...".to_owned()));
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let text = cell(&change.value().trim_end_matches('\n').into());
            lines.push(match change.tag() {
                ChangeTag::Equal => format!("  {text}"),
                ChangeTag::Delete => style(format!("- {text}")).red().to_string(),
                ChangeTag::Insert => style(format!("+ {text}")).green().to_string(),
            });
        }
    }
    lines
}

/// Text that holds JSON, as a policy does, is spread over lines too.
fn spread(value: &Value, reveal: Reveal) -> String {
    match value.to_json(reveal) {
        Json::String(text) => match serde_json::from_str(&text) {
            Ok(json @ (Json::Object(_) | Json::Array(_))) if !text.contains('\n') => format!("{json:#}\n"),
            _ => text + "\n",
        },
        json => format!("{json:#}\n"),
    }
}
