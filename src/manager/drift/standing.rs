//! What all checks of a deployment add up to, and what is new in the latest.
//!
//! An instance whose check fails, or is left out, keeps the drift that it was last seen with.
//! This is stored as JSON: a field may be added, with a default, but never renamed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::backoff::Backoff;
use crate::model::{BlobId, Cause, Drift, DriftReport, DriftStatus, Reveal};

/// By instance.
#[derive(Default, Serialize, Deserialize)]
pub struct Standing(pub BTreeMap<String, OfInstance>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OfInstance {
    drifts: Vec<Seen>,
    is_failing: bool,
    pub backoff: Backoff,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    address: String,
    cause: Cause,
    appeared_at: Timestamp,
    digest: BlobId,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    DriftAppeared,
    DriftChanged,
    DriftCleared,
    CheckFailing,
}

pub struct Update {
    pub news: Vec<News>,
    /// Also true for a check that has stopped failing, which is worth keeping and no alert.
    pub differs: bool,
}

impl OfInstance {
    pub fn has_drift(&self) -> bool {
        !self.drifts.is_empty()
    }

    pub fn status(&self) -> DriftStatus {
        DriftStatus::of(self.is_failing, self.has_drift())
    }
}

impl Standing {
    pub fn status(&self) -> DriftStatus {
        DriftStatus::of(self.0.values().any(|instance| instance.is_failing), self.has_drift())
    }

    pub fn has_outside_drift(&self) -> bool {
        self.0.values().flat_map(|instance| &instance.drifts).any(|seen| seen.cause == Cause::Outside)
    }

    fn has_drift(&self) -> bool {
        self.0.values().any(OfInstance::has_drift)
    }

    /// Takes `report` in, and notes in it when each drift appeared. `exists` tells which instances still do.
    pub fn update(&mut self, report: &mut DriftReport, exists: impl Fn(&str) -> bool) -> Update {
        let had_drift = self.has_drift();
        let mut changed = self.0.iter().any(|(id, instance)| !exists(id) && instance.has_drift());
        self.0.retain(|id, _| exists(id));
        let (mut began_failing, mut recovered) = (false, false);
        for node in &mut report.nodes {
            let known = self.0.entry(node.instance_id.clone()).or_default();
            let was_failing = std::mem::replace(&mut known.is_failing, node.error.is_some());
            began_failing |= known.is_failing && !was_failing;
            recovered |= was_failing && !known.is_failing;
            if known.is_failing {
                continue;
            }
            let before = std::mem::take(&mut known.drifts);
            changed |= before.len() != node.changes.len();
            for drift in &mut node.changes {
                let earlier = before.iter().find(|seen| drift.is(&seen.address, seen.cause));
                let (digest, appeared_at) =
                    (digest(drift), earlier.map_or(report.checked_at, |seen| seen.appeared_at));
                changed |= earlier.is_none_or(|seen| seen.digest != digest);
                drift.appeared_at = Some(appeared_at);
                known.drifts.push(Seen {
                    address: drift.address.clone(),
                    cause: drift.cause,
                    appeared_at,
                    digest,
                });
            }
        }
        let of_drift = changed.then(|| match (had_drift, self.has_drift()) {
            (false, _) => News::DriftAppeared,
            (_, true) => News::DriftChanged,
            _ => News::DriftCleared,
        });
        let news: Vec<News> =
            of_drift.into_iter().chain(began_failing.then_some(News::CheckFailing)).collect();
        Update { differs: recovered || !news.is_empty(), news }
    }
}

/// Of the real values, so that a secret which changes again is news too.
fn digest(drift: &Drift) -> BlobId {
    let json = drift.to_json(Reveal::Yes);
    BlobId::of(format!("{}{}", json["actions"], json["attributes"]).as_bytes())
}
