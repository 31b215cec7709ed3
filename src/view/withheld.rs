//! What is kept from a viewer, who may see no raw state and no source.

use serde_json::Value as Json;

use crate::model::DriftReport;

/// The runtime properties of a Module that hold its source, its state or parts of a plan.
pub const RUNTIME_PROPERTIES: [&str; 6] =
    ["terraform_source", "state", "resources", "plan", "plain_text_plan", "drifts"];

/// The first line of an error or a log message, which says what has happened. The lines after it are another
/// program's words, and may quote source.
pub fn headline(text: &str) -> String {
    match text.trim_end().split_once('\n') {
        Some((first, _)) => format!("{first} (an operator can read the rest)"),
        None => text.to_owned(),
    }
}

/// Cuts each text in `shown` down to its headline.
pub fn details(shown: &mut Json) {
    match shown {
        Json::String(text) => *text = headline(text),
        Json::Array(items) => items.iter_mut().for_each(details),
        Json::Object(entries) => entries.values_mut().for_each(details),
        _ => {}
    }
}

pub fn from_report(report: &mut DriftReport) {
    let of_nodes = report.nodes.iter_mut().flat_map(|node| {
        node.error.iter_mut().chain(node.remediation.iter_mut().map(|remediation| &mut remediation.message))
    });
    report.error.iter_mut().chain(of_nodes).for_each(|text| *text = headline(text));
}
