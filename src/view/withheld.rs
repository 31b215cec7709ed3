//! What is kept from a viewer, who may see no raw state and no source.

use serde_json::Value as Json;

use crate::model::DriftReport;

/// The runtime properties of a Module that hold its source, its state or parts of a plan.
pub const RUNTIME_PROPERTIES: [&str; 6] =
    ["terraform_source", "state", "resources", "plan", "plain_text_plan", "drifts"];

/// The first line of an error or a log message, which says what has happened. The lines after it are another
/// program's words, and may quote source. So may every line that a script or a provisioner prints.
pub fn headline(text: &str) -> String {
    let mark_of_script = ["<out> ", "<err> "].into_iter().find(|mark| text.starts_with(mark));
    let mark_of_provisioner = || text.find("-exec): ").map(|start| &text[..start + "-exec): ".len()]);
    if let Some(mark) = mark_of_script.or_else(mark_of_provisioner).filter(|mark| !mark.contains('\n')) {
        return format!("{mark}(an operator can read the rest)");
    }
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
