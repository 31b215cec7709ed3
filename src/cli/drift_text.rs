//! Drift reports for people.

use console::style;
use jiff::Timestamp;

use super::listing::table;
use super::output::{coloured, printable};
use crate::model::{Deviation, Drift, DriftReport, DriftStatus, Reveal, counted, one_line};
use crate::text::age;
use crate::text::drift::{DriftPeriod, deviations, headline, name, notable, periods, tally};
use crate::text::line_diff::{self, inline};

pub fn report(report: &DriftReport, reveal: Reveal) -> String {
    let (id, verdict) = (style(printable(&report.deployment_id)).bold(), status(report.status()));
    let tally = if report.error.is_some() { String::new() } else { format!(" ({})", tally(report)) };
    let mut lines = vec![format!("{id}: {verdict}{tally}")];
    lines.extend(report.error.iter().map(|error| indented(error, 2)));
    for node in notable(report) {
        lines.push(format!("  {}: {}", style(one_line(name(report, node))).bold(), status(node.status())));
        lines.extend(node.error.iter().map(|error| indented(error, 4)));
        lines.extend(node.partly_checked.iter().map(|why| indented(&format!("partly checked: {why}"), 4)));
        lines.extend(node.changes.iter().flat_map(|drift| change(drift, reveal)));
        lines.extend(
            node.remediation.iter().map(|done| indented(&format!("remediation: {}", done.message), 4)),
        );
    }
    lines.join("\n")
}

/// A row for each drift, and for each stretch of failing checks. `current` has each instance's latest result.
pub fn history(reports: &[DriftReport], current: Option<&DriftReport>) -> String {
    let periods = periods(reports);
    let Some((first, last)) = reports.first().zip(reports.last()) else {
        return "No drift checks yet.".to_owned();
    };
    let summary = format!(
        "{} since {}. The last, {}, was {} ({}).",
        counted(reports.len(), "check"),
        moment(first.checked_at),
        age(last.checked_at),
        status(last.status()),
        tally(last)
    );
    let now = match current {
        None => "\nNothing that is installed now has been checked.".to_owned(),
        Some(current) if current.unchecked.is_empty() && current.checked_at == last.checked_at => {
            String::new()
        }
        Some(current) => format!("\n\n{}", results(current)),
    };
    if periods.is_empty() {
        return summary + " None found drift." + &now;
    }
    let header = ["APPEARED", "ENDED", "NODE", "ADDRESS", "WHAT"].map(str::to_owned).into();
    let rows = periods.into_iter().map(|DriftPeriod { appeared_at, ended_at, node, address, what }| {
        let times = [moment(appeared_at), ended_at.map_or("not yet".to_owned(), moment)];
        times.into_iter().chain([node, address, &what].map(one_line)).collect()
    });
    format!("{}\n\n{summary}{now}", table(Some(header), rows))
}

/// For results that come from several checks.
fn results(current: &DriftReport) -> String {
    let checked = current.nodes.iter().map(|node| {
        let at = node.checked_at.unwrap_or(current.checked_at);
        vec![one_line(name(current, node)), node.status().word().to_owned(), age(at)]
    });
    let unchecked =
        current.unchecked.iter().map(|id| vec![one_line(id), "not checked".to_owned(), String::new()]);
    table(Some(["NODE", "LATEST RESULT", "CHECKED"].map(str::to_owned).into()), checked.chain(unchecked))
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
        style(one_line(&drift.address)).bold(),
        headline(drift, reveal)
    );
    let width = deviations(drift)
        .iter()
        .map(|attribute| one_line(&attribute.path).chars().count() + 1)
        .max()
        .unwrap_or(0);
    // A path may hold a map's key of any length, and `format!` panics at a greater width.
    let width = width.min(u16::MAX.into());
    let attribute = |Deviation { path, expected, actual }: &Deviation| {
        let label = format!("{}:", one_line(path));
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
    std::iter::once(title).chain(deviations(drift).iter().map(attribute)).collect()
}

fn indented(text: &str, depth: usize) -> String {
    printable(text).lines().map(|line| format!("{:depth$}{line}", "")).collect::<Vec<_>>().join("\n")
}
