//! Drift reports, as the parts that a page or a text is made of.

use indexmap::IndexMap;
use jiff::Timestamp;

use super::line_diff::inline;
use crate::model::{Cause, Deviation, Drift, DriftReport, DriftStatus, NodeDrift, Reveal, counted, one_line};
use crate::store::DriftVerdict;

/// A period is one drift, or one stretch of failing checks, from its start to its end.
pub struct DriftPeriod<'a> {
    pub appeared_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub node: &'a str,
    /// The address is empty for a period of failing checks.
    pub address: &'a str,
    pub what: String,
}

/// How many modules have the report's status, and what else it says. Such as "2 of 3 modules, 1 outside".
pub fn tally(report: &DriftReport) -> String {
    let nodes = |status| report.nodes.iter().filter(|node| node.status() == status).count();
    let changes = |cause| {
        report.nodes.iter().flat_map(|node| &node.changes).filter(|drift| drift.cause == cause).count()
    };
    let (status, all) = (report.status(), report.nodes.len() + report.unchecked.len());
    let share = if nodes(status) == all { String::new() } else { format!("{} of ", nodes(status)) };
    let counts = [
        (if status == DriftStatus::Failed { nodes(DriftStatus::Drifted) } else { 0 }, "drifted"),
        (changes(Cause::Outside), Cause::Outside.word()),
        (changes(Cause::Pending), Cause::Pending.word()),
        (report.nodes.iter().filter(|node| node.partly_checked.is_some()).count(), "partly checked"),
        (report.unchecked.len(), "not checked"),
    ];
    share + &counted(all, "module") + &listed(&counts)
}

/// What goes after a verdict's status and age, such as ", 1 failed".
pub fn remarks(verdict: &DriftVerdict) -> String {
    let failed = if verdict.status == DriftStatus::Failed { 0 } else { verdict.failed };
    listed(&[(failed, "failed"), (verdict.unchecked, "not fully checked")])
        + if verdict.is_outdated { ", applied since" } else { "" }
}

fn listed(counts: &[(usize, &str)]) -> String {
    counts.iter().filter(|(count, _)| *count > 0).map(|(count, word)| format!(", {count} {word}")).collect()
}

/// What has happened to the resource, with the id of one that is gone.
pub fn headline(drift: &Drift, reveal: Reveal) -> String {
    let id = drift.attributes.iter().find(|attribute| drift.is_gone() && attribute.path == "id");
    let id = id.map(|id| format!(" (id {})", inline(&id.expected, reveal)));
    one_line(&(drift.summary() + &id.unwrap_or_default()))
}

/// The attributes that get a line of their own.
pub fn deviations(drift: &Drift) -> &[Deviation] {
    if drift.is_gone() { &[] } else { &drift.attributes }
}

/// Returns the nodes of which there is something to say.
pub fn notable(report: &DriftReport) -> impl Iterator<Item = &NodeDrift> {
    report.nodes.iter().filter(|node| is_notable(node))
}

pub fn is_notable(node: &NodeDrift) -> bool {
    node.status() != DriftStatus::Clean || node.remediation.is_some() || node.partly_checked.is_some()
}

/// Returns the oldest periods first, which is also the order of `reports`.
pub fn periods(reports: &[DriftReport]) -> Vec<DriftPeriod<'_>> {
    let mut periods: IndexMap<(Timestamp, &str, &str, Option<Cause>), DriftPeriod> = IndexMap::new();
    let mut failing_since: IndexMap<&str, Timestamp> = IndexMap::new();
    for report in reports {
        for found in &report.nodes {
            let (id, node) = (found.instance_id.as_str(), name(report, found));
            if found.error.is_some() {
                let appeared_at = *failing_since.entry(id).or_insert(report.checked_at);
                let what = "check failed".to_owned();
                periods.insert(
                    (appeared_at, id, "", None),
                    DriftPeriod { appeared_at, ended_at: found.uninstalled_at, node, address: "", what },
                );
                if found.uninstalled_at.is_some() {
                    failing_since.swap_remove(id);
                }
            } else if let Some(since) = failing_since.swap_remove(id) {
                periods
                    .entry((since, id, "", None))
                    .and_modify(|period| period.ended_at = Some(report.checked_at));
            }
            for drift in &found.changes {
                let (appeared_at, address) =
                    (drift.appeared_at.unwrap_or(report.checked_at), drift.address.as_str());
                let what = format!("{}: {}", drift.cause.word(), one_line(&brief(drift)));
                let period = DriftPeriod { appeared_at, ended_at: drift.ended_at, node, address, what };
                periods.insert((appeared_at, id, address, Some(drift.cause)), period);
            }
        }
    }
    periods.into_values().collect()
}

/// The instance's id only where the node has several.
pub fn name<'a>(report: &DriftReport, node: &'a NodeDrift) -> &'a str {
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
