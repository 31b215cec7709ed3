//! What all checks of a deployment add up to, and what is new in the latest.
//!
//! An instance whose check fails, or is left out, keeps the drift that it was last seen with.
//! This is stored as JSON: a field may be added, with a default, but never renamed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use crate::api;
use crate::model::{BlobId, Cause, Drift, DriftReport, DriftStatus, Instance, NodeDrift, Reveal};

/// A drift summary holds what all checks so far say of each instance, by instance id.
#[derive(Default, Serialize, Deserialize)]
pub struct DriftSummary(pub BTreeMap<String, InstanceSummary>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InstanceSummary {
    pub drifts: Vec<Seen>,
    pub is_failing: bool,
    pub backoff: Backoff,
    /// The result of its latest check. If that failed, the changes are those of the last one that did not.
    pub latest: Option<NodeDrift>,
    /// Whether it has had no check since it was installed.
    pub is_unchecked: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    pub address: String,
    pub cause: Cause,
    pub appeared_at: Timestamp,
    pub digest: BlobId,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DriftChanges {
    DriftAppeared,
    DriftChanged,
    DriftCleared,
    CheckFailing,
}

pub struct Update {
    pub news: Vec<DriftChanges>,
    /// This is also true when a check has stopped failing, which is worth storing but is no alert.
    pub differs: bool,
}

impl InstanceSummary {
    pub fn has_drift(&self) -> bool {
        !self.drifts.is_empty()
    }

    pub fn status(&self) -> DriftStatus {
        DriftStatus::of(self.is_failing, self.has_drift())
    }

    /// Whether it has had no check, or one that could look at only a part of it.
    pub fn is_incomplete(&self) -> bool {
        self.is_unchecked || self.latest.as_ref().is_some_and(|latest| latest.partly_checked.is_some())
    }

    pub fn checked_at(&self) -> Option<Timestamp> {
        self.latest.as_ref()?.checked_at
    }

    fn outside(&self) -> impl Iterator<Item = &Seen> {
        self.drifts.iter().filter(|seen| seen.cause == Cause::Outside)
    }

    /// Takes in the drift of a check that has not failed. Returns whether it differs from what was known.
    fn see(&mut self, drifts: &mut [Drift], at: Timestamp) -> bool {
        let before = std::mem::take(&mut self.drifts);
        let mut changed = before.len() != drifts.len();
        for drift in drifts {
            let earlier = before.iter().find(|seen| drift.is(&seen.address, seen.cause));
            let (digest, appeared_at) = (digest(drift), earlier.map_or(at, |seen| seen.appeared_at));
            changed |= earlier.is_none_or(|seen| seen.digest != digest);
            drift.appeared_at = Some(appeared_at);
            self.drifts.push(Seen {
                address: drift.address.clone(),
                cause: drift.cause,
                appeared_at,
                digest,
            });
        }
        changed
    }
}

impl DriftSummary {
    /// Lists each status that holds, the verdict first. None stands for an instance that is not fully checked.
    pub fn statuses(&self) -> Vec<Option<DriftStatus>> {
        let any = |holds: fn(&InstanceSummary) -> bool| self.0.values().any(holds);
        let (has_drift, is_failing, is_checked) =
            (self.has_drift(), any(|known| known.is_failing), any(|known| !known.is_unchecked));
        let all = [
            (Some(DriftStatus::Drifted), has_drift),
            (Some(DriftStatus::Failed), is_failing),
            (Some(DriftStatus::Clean), is_checked && !has_drift && !is_failing),
            (None, !is_checked || any(InstanceSummary::is_incomplete)),
        ];
        all.into_iter().filter_map(|(status, holds)| holds.then_some(status)).collect()
    }

    /// The latest result of each instance, as one report that is as old as the oldest. None if there is no result.
    pub fn merged(&self, deployment_id: &str, instances: &[Instance]) -> Option<DriftReport> {
        let known = || instances.iter().filter_map(|instance| Some((instance, self.0.get(&instance.id)?)));
        let nodes: Vec<NodeDrift> = known().filter_map(|(_, known)| known.latest.clone()).collect();
        let unchecked = known().filter(|(_, known)| known.is_unchecked);
        Some(DriftReport {
            execution_id: nodes.iter().max_by_key(|node| node.checked_at)?.execution_id.clone(),
            checked_at: nodes.iter().filter_map(|node| node.checked_at).min()?,
            unchecked: unchecked.map(|(instance, _)| instance.id.clone()).collect(),
            ..DriftReport::new(deployment_id, nodes)
        })
    }

    pub fn has_outside_drift(&self) -> bool {
        self.0.values().any(|known| known.outside().next().is_some())
    }

    /// Whether `node` has outside drift, and exactly that which it was last seen with.
    pub fn has_same_outside_drift(&self, node: &NodeDrift) -> bool {
        let before = self.0.get(&node.instance_id).into_iter().flat_map(InstanceSummary::outside);
        let before: BTreeMap<_, _> = before.map(|seen| (&seen.address, seen.digest.clone())).collect();
        let now: BTreeMap<_, _> = node.outside().map(|drift| (&drift.address, digest(drift))).collect();
        !now.is_empty() && before == now
    }

    fn has_drift(&self) -> bool {
        self.0.values().any(InstanceSummary::has_drift)
    }

    /// Notes those of these instances that have no result as not checked.
    pub fn add_unchecked(&mut self, instance_ids: Vec<String>) {
        for id in instance_ids {
            self.0
                .entry(id)
                .or_insert_with(|| InstanceSummary { is_unchecked: true, ..InstanceSummary::default() });
        }
    }

    /// Takes `report` in, and notes in it when each drift appeared. `exists` tells which instances still do.
    pub fn update(&mut self, report: &mut DriftReport, exists: impl Fn(&str) -> bool) -> Update {
        let had_drift = self.has_drift();
        let mut changed = self.0.iter().any(|(id, instance)| !exists(id) && instance.has_drift());
        self.0.retain(|id, _| exists(id));
        let (mut began_failing, mut recovered) = (false, false);
        for node in report.nodes.iter_mut().filter(|node| exists(&node.instance_id)) {
            let known = self.0.entry(node.instance_id.clone()).or_default();
            let was_failing = std::mem::replace(&mut known.is_failing, node.error.is_some());
            began_failing |= known.is_failing && !was_failing;
            recovered |= was_failing && !known.is_failing;
            if !known.is_failing {
                changed |= known.see(&mut node.changes, report.checked_at);
            }
            let mut latest = result_of(node, report.checked_at, report.execution_id.clone());
            if let Some(before) = known.latest.take().filter(|_| known.is_failing && known.has_drift()) {
                (latest.changes, latest.found_at) = (before.changes, before.found_at.or(before.checked_at));
            }
            (known.latest, known.is_unchecked) = (Some(latest), false);
        }
        let of_drift = changed.then(|| match (had_drift, self.has_drift()) {
            (false, _) => DriftChanges::DriftAppeared,
            (_, true) => DriftChanges::DriftChanged,
            _ => DriftChanges::DriftCleared,
        });
        let news: Vec<DriftChanges> =
            of_drift.into_iter().chain(began_failing.then_some(DriftChanges::CheckFailing)).collect();
        Update { differs: recovered || !news.is_empty(), news }
    }
}

/// `node` as it stands apart from its report. What a check that failed has found does not count.
pub fn result_of(node: &NodeDrift, checked_at: Timestamp, execution_id: Option<String>) -> NodeDrift {
    let mut result = NodeDrift { checked_at: Some(checked_at), execution_id, ..node.clone() };
    result.changes.retain(|_| node.error.is_none());
    result
}

/// Hashes the real values, so that a secret which changes again is news too. What is gone cannot change further.
pub fn digest(drift: &Drift) -> BlobId {
    let json = api::to_json(&api::drift::Drift::new(drift, Reveal::Yes));
    let attributes = if drift.is_gone() { String::new() } else { json["attributes"].to_string() };
    BlobId::of(format!("{}{attributes}", json["actions"]).as_bytes())
}
