//! Drift reports for people.

use console::style;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::listing::table;
use super::output::{coloured, printable};
use crate::model::{Cause, Deviation, Drift, DriftReport, DriftStatus, NodeDrift, Reveal, counted};
use crate::view::age;
use crate::view::line_diff::{self, inline};

pub fn report(report: &DriftReport, reveal: Reveal) -> String {
    let count = |cause| {
        report.nodes.iter().flat_map(|node| &node.changes).filter(|drift| drift.cause == cause).count()
    };
    let counts = [Cause::Outside, Cause::Pending].into_iter().filter(|cause| count(*cause) > 0);
    let parts = counts.map(|cause| format!(", {} {}", count(cause), cause.word()));
    let mut lines = vec![format!(
        "{}: {} ({}{})",
        style(printable(&report.deployment_id)).bold(),
        status(report.status()),
        counted(report.nodes.len(), "module"),
        parts.collect::<String>()
    )];
    lines.extend(report.error.iter().map(|error| indented(error, 2)));
    for node in
        report.nodes.iter().filter(|node| node.status() != DriftStatus::Clean || node.remediation.is_some())
    {
        lines.push(format!("  {}: {}", style(printable(name(report, node))).bold(), status(node.status())));
        lines.extend(node.error.iter().map(|error| indented(error, 4)));
        lines.extend(node.changes.iter().flat_map(|drift| change(drift, reveal)));
        lines.extend(
            node.remediation.iter().map(|done| indented(&format!("remediation: {}", done.message), 4)),
        );
    }
    lines.join("\n")
}

/// A row for each drift, and for each stretch of failing checks.
pub fn history(reports: &[DriftReport]) -> String {
    type Row = ([String; 3], Option<Timestamp>);
    let mut rows: IndexMap<(Timestamp, &str, &str, Option<Cause>), Row> = IndexMap::new();
    let mut failing_since: IndexMap<&str, Timestamp> = IndexMap::new();
    for report in reports {
        for node in &report.nodes {
            let (id, shown) = (node.instance_id.as_str(), name(report, node).to_owned());
            if node.error.is_some() {
                let since = *failing_since.entry(id).or_insert(report.checked_at);
                rows.insert(
                    (since, id, "", None),
                    ([shown.clone(), String::new(), "check failed".to_owned()], None),
                );
            } else if let Some(since) = failing_since.swap_remove(id) {
                rows.entry((since, id, "", None)).and_modify(|row| row.1 = Some(report.checked_at));
            }
            for drift in &node.changes {
                let key = (
                    drift.appeared_at.unwrap_or(report.checked_at),
                    id,
                    drift.address.as_str(),
                    Some(drift.cause),
                );
                let cells = [
                    shown.clone(),
                    drift.address.clone(),
                    format!("{}: {}", drift.cause.word(), brief(drift)),
                ];
                rows.insert(key, (cells, drift.ended_at));
            }
        }
    }
    let Some((first, last)) = reports.first().zip(reports.last()) else {
        return "No drift checks yet.".to_owned();
    };
    let summary = format!(
        "{} since {}. The last, {}, was {}.",
        counted(reports.len(), "check"),
        moment(first.checked_at),
        age(last.checked_at),
        status(last.status())
    );
    if rows.is_empty() {
        return summary + " None found drift.";
    }
    let header = ["APPEARED", "ENDED", "NODE", "ADDRESS", "WHAT"].map(str::to_owned).into();
    let rows = rows.into_iter().map(|((appeared, ..), (cells, ended))| {
        let times = [moment(appeared), ended.map_or("not yet".to_owned(), moment)];
        times.into_iter().chain(cells.iter().map(|text| printable(text))).collect()
    });
    format!("{}\n\n{summary}", table(Some(header), rows))
}

fn moment(at: Timestamp) -> String {
    at.strftime("%FT%TZ").to_string()
}

fn status(status: DriftStatus) -> String {
    let word = style(status.word());
    match status {
        DriftStatus::Clean => word.green(),
        DriftStatus::Drifted => word.yellow(),
        DriftStatus::Failed => word.red(),
    }
    .to_string()
}

/// The instance's id only where the node has several.
fn name<'a>(report: &DriftReport, node: &'a NodeDrift) -> &'a str {
    let is_shared = report
        .nodes
        .iter()
        .any(|other| other.node_id == node.node_id && other.instance_id != node.instance_id);
    if is_shared { &node.instance_id } else { &node.node_id }
}

fn brief(drift: &Drift) -> String {
    let paths = drift.attributes.iter().map(|attribute| attribute.path.as_str()).take(3).collect::<Vec<_>>();
    match drift.actions == ["create"] || paths.is_empty() {
        true => drift.summary().trim_start_matches("pending ").to_owned(),
        false => paths.join(", ") + if drift.attributes.len() > paths.len() { ", ..." } else { "" },
    }
}

fn change(drift: &Drift, reveal: Reveal) -> Vec<String> {
    let title = format!(
        "    {:7}  {}: {}",
        drift.cause.word(),
        style(printable(&drift.address)).bold(),
        drift.summary()
    );
    let width =
        drift.attributes.iter().map(|attribute| attribute.path.chars().count() + 1).max().unwrap_or(0);
    let attribute = |Deviation { path, expected, actual }: &Deviation| {
        let label = format!("{}:", printable(path));
        let (short_expected, short_actual) = (inline(expected, reveal), inline(actual, reveal));
        if line_diff::suits(actual, expected, reveal) {
            let legend = format!("      {label} {} {}", style("- actual").red(), style("+ expected").green());
            return line_diff::lines(actual, expected, reveal)
                .iter()
                .fold(legend, |text, line| format!("{text}\n        {}", coloured(line)));
        }
        format!(
            "      {label:width$} expected {}, actual {}",
            style(short_expected).green(),
            style(short_actual).red()
        )
    };
    std::iter::once(title).chain(drift.attributes.iter().map(attribute)).collect()
}

fn indented(text: &str, depth: usize) -> String {
    printable(text).lines().map(|line| format!("{:depth$}{line}", "")).collect::<Vec<_>>().join("\n")
}
