//! The body of an alert.

use serde_json::{Value as Json, json};

use super::standing::News;
use crate::model::{DriftReport, NodeDrift, Reveal, time_text};

const MOST_LINES: usize = 10;
const MOST_PATHS: usize = 5;
const LONGEST_LINE: usize = 300;
/// Receivers refuse a large body.
const LARGEST_REPORT: usize = 100_000;

pub fn body(news: News, report: &DriftReport) -> Json {
    let whole = report.to_json(Reveal::No);
    json!({
        "id": uuid::Uuid::new_v4().to_string(),
        "event": news,
        "text": text(news, report),
        "deployment_id": report.deployment_id,
        "status": report.status(),
        "checked_at": time_text(report.checked_at),
        "report": (whole.to_string().len() <= LARGEST_REPORT).then_some(whole),
    })
}

fn text(news: News, report: &DriftReport) -> String {
    let id = &report.deployment_id;
    let (title, lines) = match news {
        News::DriftAppeared => (format!("{id} has drifted"), drift_lines(report)),
        News::DriftChanged => (format!("The drift of {id} has changed"), drift_lines(report)),
        News::DriftCleared => (format!("The drift of {id} has cleared"), Vec::new()),
        News::CheckFailing => (format!("The drift check of {id} has failed"), error_lines(report)),
    };
    let more = lines.len().checked_sub(MOST_LINES + 1).map(|more| format!("and {} more", more + 1));
    let lines = lines.iter().take(MOST_LINES).chain(&more);
    let lines = lines.map(|line| format!("\n• {}", &line[..line.floor_char_boundary(LONGEST_LINE)]));
    // Slack reads these three as markup, and `<!channel>` in a key would ping everyone.
    (title + &lines.collect::<String>()).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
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
    let line = |node: &NodeDrift| {
        let start: Vec<&str> =
            node.error.as_ref()?.lines().take(2).filter(|line| !line.starts_with("help: ")).collect();
        Some(format!("{}: {}", node.node_id, start.join(": ")))
    };
    report.nodes.iter().filter_map(line).collect()
}
