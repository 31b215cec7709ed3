//! Two values, side by side or compared line by line.

use std::time::Duration;

use serde_json::Value as Json;
use similar::{ChangeTag, TextDiff};

use super::cell;
use crate::model::{Data, Reveal, Value};

const CONTEXT: usize = 2;
const LONGEST_INLINE: usize = 60;

/// Whether there are two values, and one is too long to stand beside the other.
pub fn suits(old: &Value, new: &Value, reveal: Reveal) -> bool {
    let both = [old, new];
    both.iter().all(|side| !matches!(side.data, Data::Null | Data::Unknown))
        && both.iter().any(|side| inline(side, reveal).len() > LONGEST_INLINE)
}

pub fn inline(value: &Value, reveal: Reveal) -> String {
    cell(&written(value, reveal, &|json| json.to_string()).into())
}

/// Writes `value` as JSON, with the engine's words for each unknown part.
fn written(value: &Value, reveal: Reveal, write: &dyn Fn(&Json) -> String) -> String {
    let text = write(&value.to_json(reveal));
    match value.is_known() {
        true => text,
        false => text.replace(&Value::unknown().to_json(reveal).to_string(), "(known after apply)"),
    }
}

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
                ChangeTag::Delete => format!("- {text}"),
                ChangeTag::Insert => format!("+ {text}"),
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
        _ => written(value, reveal, &|json| format!("{json:#}\n")),
    }
}
