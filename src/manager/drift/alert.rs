//! The body of an alert.

use serde_json::{Value as Json, json};

use super::summary::DriftChanges;
use crate::api;
use crate::model::{DriftReport, NodeDrift, Reveal, one_line, time_text};

const MOST_LINES: usize = 10;
const MOST_PATHS: usize = 5;
const LONGEST_LINE: usize = 300;
/// Receivers refuse a large body.
const LARGEST_REPORT: usize = 100_000;

/// `cause` is the check or uninstall that brought the news. `merged` has the latest result of each instance.
///
/// Anyone may read an alert, so it holds only what is public.
pub fn body(news: DriftChanges, cause: &DriftReport, mut merged: Option<DriftReport>) -> Json {
    let whole =
        merged.clone().map(|report| api::to_json(&api::drift::DriftReport::new(report, Reveal::Public)));
    let mut cause = cause.clone();
    merged.iter_mut().chain([&mut cause]).for_each(DriftReport::withhold);
    json!({
        "id": uuid::Uuid::new_v4().to_string(),
        "event": news,
        "text": text(news, cause.is_uninstall, merged.as_ref().unwrap_or(&cause)),
        "deployment_id": cause.deployment_id,
        "status": merged.as_ref().map(DriftReport::status),
        "checked_at": time_text(cause.checked_at),
        "report": whole.filter(|whole| whole.to_string().len() <= LARGEST_REPORT),
    })
}

fn text(news: DriftChanges, is_uninstall: bool, report: &DriftReport) -> String {
    let id = &report.deployment_id;
    let (title, lines) = match news {
        DriftChanges::DriftAppeared => (format!("{id} has drifted"), drift_lines(report)),
        DriftChanges::DriftChanged => (format!("The drift of {id} has changed"), drift_lines(report)),
        DriftChanges::DriftCleared if is_uninstall => {
            (format!("What had drifted in {id} is uninstalled"), Vec::new())
        }
        DriftChanges::DriftCleared => (format!("The drift of {id} has cleared"), Vec::new()),
        DriftChanges::CheckFailing => (format!("The drift check of {id} has failed"), error_lines(report)),
    };
    let more = lines.len().checked_sub(MOST_LINES + 1).map(|more| format!("and {} more", more + 1));
    let lines = lines.iter().take(MOST_LINES).chain(&more);
    let lines =
        lines.map(|line| format!("\n• {}", without_markup(&line[..line.floor_char_boundary(LONGEST_LINE)])));
    without_markup(&title) + &lines.collect::<String>()
}

/// One line in which neither Slack nor Markdown finds markup, a link with a label, or a mention.
///
/// Slack has no escape for its own marks, so those are spelt as in a Terraform string.
fn without_markup(text: &str) -> String {
    let chars: Vec<char> = one_line(text).chars().collect();
    let spelt = |(place, &c): (usize, &char)| {
        let before = place.checked_sub(1).map(|before| chars[before]);
        let is_in_word =
            [before, chars.get(place + 1).copied()].iter().all(|c| c.is_some_and(char::is_alphanumeric));
        match c {
            '&' => "&amp;".to_owned(),
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            '_' | '@' if is_in_word => c.to_string(),
            '(' if before != Some(']') => c.to_string(),
            '`' | '*' | '~' | '_' | '@' | '(' => format!("\\u{:04x}", u32::from(c)),
            _ => c.to_string(),
        }
    };
    chars.iter().enumerate().map(spelt).collect()
}

fn drift_lines(report: &DriftReport) -> Vec<String> {
    let changes = report.nodes.iter().flat_map(|node| node.changes.iter().map(move |change| (node, change)));
    changes
        .map(|(node, change)| {
            let differing = change.attributes.iter().filter(|_| change.actions != ["create"]);
            let paths: Vec<&str> =
                differing.take(MOST_PATHS).map(|attribute| attribute.path.as_str()).collect();
            let paths = if paths.is_empty() { String::new() } else { format!(" ({})", paths.join(", ")) };
            format!("{}: {}: {}{paths}", node.node_id, change.address, change.summary())
        })
        .collect()
}

fn error_lines(report: &DriftReport) -> Vec<String> {
    let line =
        |node: &NodeDrift| Some(format!("{}: {}", node.node_id, node.error.as_ref()?.replace('`', "'")));
    report.nodes.iter().filter_map(line).collect()
}
