//! Drift reports for people.

use console::style;
use jiff::Timestamp;

use super::listing::table;
use super::output::{coloured, printable};
use crate::model::{Deviation, Drift, DriftReport, DriftStatus, Reveal, counted};
use crate::view::age;
use crate::view::drift::{Episode, episodes, name, notable, tally};
use crate::view::line_diff::{self, inline};

pub fn report(report: &DriftReport, reveal: Reveal) -> String {
    let (id, verdict) = (style(printable(&report.deployment_id)).bold(), status(report.status()));
    let mut lines = vec![format!("{id}: {verdict} ({})", tally(report))];
    lines.extend(report.error.iter().map(|error| indented(error, 2)));
    for node in notable(report) {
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
    let episodes = episodes(reports);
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
    if episodes.is_empty() {
        return summary + " None found drift.";
    }
    let header = ["APPEARED", "ENDED", "NODE", "ADDRESS", "WHAT"].map(str::to_owned).into();
    let rows = episodes.into_iter().map(|Episode { appeared_at, ended_at, node, address, what }| {
        let times = [moment(appeared_at), ended_at.map_or("not yet".to_owned(), moment)];
        times.into_iter().chain([node, address, &what].map(printable)).collect()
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

fn change(drift: &Drift, reveal: Reveal) -> Vec<String> {
    let title = format!(
        "    {:7}  {}: {}",
        drift.cause.word(),
        style(printable(&drift.address)).bold(),
        printable(&drift.summary())
    );
    let width =
        drift.attributes.iter().map(|attribute| attribute.path.chars().count() + 1).max().unwrap_or(0);
    // A path may hold a map's key of any length, and `format!` panics at a greater width.
    let width = width.min(u16::MAX.into());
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
