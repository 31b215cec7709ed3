//! Completes a drift summary of database format 2, which says what had drifted but has no instance's result.
//!
//! The results are read from the reports, newest first. They are stored with the next check or change.

use super::check::checkable;
use super::summary::{DriftSummary, InstanceSummary, Seen, digest, result_of};
use crate::manager::DriftChecks;
use crate::model::{Drift, DriftReport, NodeDrift, Result};
use crate::store::StoredDeployment;

impl DriftChecks<'_> {
    pub(super) fn recall_results(&self, stored: &StoredDeployment, summary: &mut DriftSummary) -> Result<()> {
        if !summary.0.values().any(lacks_result) {
            return Ok(());
        }
        let mut newer = 0;
        while summary.0.values().any(lacks_result)
            && let Some(report) = self.store.recent_drift_report(stored.key, newer)?
        {
            recall(summary, &report);
            newer += 1;
        }
        let deployment = self.deployments().load(stored)?;
        for (id, known) in summary.0.iter_mut().filter(|(_, known)| lacks_result(known)) {
            let node_id = deployment.instance(id).map_or(id, |instance| &instance.node_id);
            outline(known, node_id, id);
        }
        summary.add_unchecked(checkable(&deployment));
        Ok(())
    }
}

fn lacks_result(known: &InstanceSummary) -> bool {
    !known.is_unchecked
        && known.latest.as_ref().is_none_or(|latest| known.has_drift() && latest.changes.is_empty())
}

fn recall(summary: &mut DriftSummary, report: &DriftReport) {
    for node in &report.nodes {
        let Some(known) = summary.0.get_mut(&node.instance_id).filter(|known| lacks_result(known)) else {
            continue;
        };
        let result = result_of(node, report.checked_at, report.execution_id.clone());
        // Format 2 took other digests, and the next check must not take that for news.
        for seen in &mut known.drifts {
            if let Some(drift) = result.changes.iter().find(|drift| drift.is(&seen.address, seen.cause)) {
                seen.digest = digest(drift);
            }
        }
        match &mut known.latest {
            None if report.is_uninstall => known.is_unchecked = true,
            None => known.latest = Some(result),
            Some(failed) => (failed.changes, failed.found_at) = (result.changes, result.checked_at),
        }
    }
}

/// Outlines the result of an instance whose reports were pruned. Only its drifted addresses are still known.
fn outline(known: &mut InstanceSummary, node_id: &str, instance_id: &str) {
    let Some(at) = known.drifts.iter().map(|seen| seen.appeared_at).max() else {
        *known = InstanceSummary { is_unchecked: true, ..InstanceSummary::default() };
        return;
    };
    let drift = |seen: &Seen| Drift {
        appeared_at: Some(seen.appeared_at),
        ..Drift::new(seen.address.clone(), seen.cause, vec!["update".to_owned()])
    };
    let latest = known.latest.get_or_insert_with(|| NodeDrift {
        checked_at: Some(at),
        error: known.is_failing.then(|| "its report is no longer kept".to_owned()),
        ..NodeDrift::new(node_id, instance_id)
    });
    latest.changes = known.drifts.iter().map(drift).collect();
    latest.found_at = known.is_failing.then_some(at);
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn each_instance_gets_its_own_latest_result_and_a_failing_one_its_last_drift() {
        let at = |day: u8| format!("2030-01-0{day}T00:00:00Z");
        let seen = json!([{"address": "x.y", "cause": "outside", "appeared_at": at(1), "digest": "old"}]);
        let summary = json!({"a": {"drifts": seen, "is_failing": true}, "b": {}, "gone": {}, "pruned": {"drifts": seen}});
        let mut summary: DriftSummary = from_value(summary).unwrap();
        let gone = json!([{"address": "x.y", "cause": "outside", "actions": ["create"], "attributes": [], "tainted": false}]);
        let reports = [
            (4, json!({"instance_id": "gone", "node_id": "n", "changes": []})),
            (3, json!({"instance_id": "b", "node_id": "n", "changes": []})),
            (2, json!({"instance_id": "a", "node_id": "n", "changes": [], "error": "no"})),
            (1, json!({"instance_id": "a", "node_id": "n", "changes": gone})),
        ];
        for (day, node) in reports {
            let report = json!({"deployment_id": "app", "checked_at": at(day), "nodes": [node], "is_uninstall": day == 4});
            recall(&mut summary, &from_value(report).unwrap());
        }
        outline(summary.0.get_mut("pruned").unwrap(), "n", "pruned");

        let result = |id: &str| {
            let latest = summary.0[id].latest.as_ref().unwrap();
            json!([latest.status(), latest.checked_at, latest.changes.len(), latest.found_at])
        };
        assert_eq!(result("a"), json!(["failed", at(2), 1, at(1)]));
        assert_eq!(result("b"), json!(["clean", at(3), 0, null]));
        assert_eq!(result("pruned"), json!(["drifted", at(1), 1, null]));
        assert!(summary.0["gone"].is_unchecked && !summary.0.values().any(lacks_result));
    }
}
