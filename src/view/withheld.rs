//! What is kept from a viewer, who may see no raw state and no source.

use serde_json::Value as Json;

/// The runtime properties of a Module that hold its source, its state or parts of a plan.
pub const RUNTIME_PROPERTIES: [&str; 6] =
    ["terraform_source", "state", "resources", "plan", "plain_text_plan", "drifts"];

/// Cuts each text in an error or a log message down to its first line, which says what has happened.
/// The lines after it are another program's words, and may quote source.
pub fn details(shown: &mut Json) {
    match shown {
        Json::String(text) => {
            if let Some((first, _)) = text.trim_end().split_once('\n') {
                *text = format!("{first} (an operator can read the rest)");
            }
        }
        Json::Array(items) => items.iter_mut().for_each(details),
        Json::Object(entries) => entries.values_mut().for_each(details),
        _ => {}
    }
}
