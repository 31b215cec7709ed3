//! Drift reports, as the parts that a page or a text is made of.

use indexmap::IndexMap;
use jiff::Timestamp;

use crate::model::{Cause, Drift, DriftReport, DriftStatus, NodeDrift, counted};

/// One drift, or one stretch of failing checks, from its start to its end.
pub struct Episode<'a> {
    pub appeared_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub node: &'a str,
    /// Empty for failing checks.
    pub address: &'a str,
    pub what: String,
}

/// Such as "2 modules, 1 outside".
pub fn tally(report: &DriftReport) -> String {
    let count = |cause| {
        report.nodes.iter().flat_map(|node| &node.changes).filter(|drift| drift.cause == cause).count()
    };
    let counts = [Cause::Outside, Cause::Pending].into_iter().filter(|cause| count(*cause) > 0);
    let parts = counts.map(|cause| format!(", {} {}", count(cause), cause.word()));
    counted(report.nodes.len(), "module") + &parts.collect::<String>()
}

/// Those of which there is something to say.
pub fn notable(report: &DriftReport) -> impl Iterator<Item = &NodeDrift> {
    report.nodes.iter().filter(|node| node.status() != DriftStatus::Clean || node.remediation.is_some())
}

/// Oldest first, as `reports` are.
pub fn episodes(reports: &[DriftReport]) -> Vec<Episode<'_>> {
    let mut episodes: IndexMap<(Timestamp, &str, &str, Option<Cause>), Episode> = IndexMap::new();
    let mut failing_since: IndexMap<&str, Timestamp> = IndexMap::new();
    for report in reports {
        for found in &report.nodes {
            let (id, node) = (found.instance_id.as_str(), name(report, found));
            if found.error.is_some() {
                let appeared_at = *failing_since.entry(id).or_insert(report.checked_at);
                let what = "check failed".to_owned();
                episodes.insert(
                    (appeared_at, id, "", None),
                    Episode { appeared_at, ended_at: None, node, address: "", what },
                );
            } else if let Some(since) = failing_since.swap_remove(id) {
                episodes
                    .entry((since, id, "", None))
                    .and_modify(|episode| episode.ended_at = Some(report.checked_at));
            }
            for drift in &found.changes {
                let (appeared_at, address) =
                    (drift.appeared_at.unwrap_or(report.checked_at), drift.address.as_str());
                let what = format!("{}: {}", drift.cause.word(), brief(drift));
                let episode = Episode { appeared_at, ended_at: drift.ended_at, node, address, what };
                episodes.insert((appeared_at, id, address, Some(drift.cause)), episode);
            }
        }
    }
    episodes.into_values().collect()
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
