//! Drift: running checks, reading what they found, repairing it, and sending alerts.

mod alert;
mod approval;
mod backoff;
mod check;
mod delivery;
mod findings;
mod recall;
mod repair;
mod summary;
mod verdict;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;

use super::{DriftChecks, Start};
use crate::executor::{Stop, Unwatched};
use crate::model::{Cause, DriftReport, DriftStatus, Error, Result};
use crate::store::StoredDeployment;

/// These are the options for checking deployments for drift.
pub struct DriftCheck<'a> {
    pub remediate: bool,
    /// How long to wait for a deployment that is busy.
    pub longest_wait: Duration,
    pub stop: Stop,
    /// Told of each deployment as it is done.
    pub on_report: &'a (dyn Fn(&DriftReport) + Sync),
}

impl DriftChecks<'_> {
    /// Returns the deployments that have an installed instance, and then the rest. A Component's is in neither.
    pub fn deployments_by_installation(&self) -> Result<(Vec<StoredDeployment>, Vec<StoredDeployment>)> {
        let (mut installed, mut rest) = (Vec::new(), Vec::new());
        let is_checked_with_parent = |own: &StoredDeployment| {
            own.details.parent.as_ref().is_some_and(|parent| self.store.reaches(&parent.deployment_id))
        };
        for deployment in self.deployments().list()?.into_iter().filter(|own| !is_checked_with_parent(own)) {
            let is_live =
                self.store.instances(deployment.key)?.iter().any(|instance| instance.state.is_live());
            if is_live { &mut installed } else { &mut rest }.push(deployment);
        }
        Ok((installed, rest))
    }

    /// A report for each, in the same order. Together they stay within the home's `parallelism`.
    pub fn check(&self, deployments: &[StoredDeployment], check: &DriftCheck) -> Vec<DriftReport> {
        let reports: Vec<OnceLock<DriftReport>> = deployments.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            loop {
                let place = next.fetch_add(1, Ordering::Relaxed);
                let Some(deployment) = deployments.get(place) else { return };
                let report = self.check_one(deployment, check).unwrap_or_else(|error| DriftReport {
                    error: Some(error.to_string()),
                    ..DriftReport::new(&deployment.id, Vec::new())
                });
                (check.on_report)(reports[place].get_or_init(|| report));
            }
        };
        std::thread::scope(|scope| {
            (0..self.home.parallelism.min(deployments.len())).for_each(|_| drop(scope.spawn(work)));
        });
        reports.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn check_one(&self, deployment: &StoredDeployment, check: &DriftCheck) -> Result<DriftReport> {
        if check.stop.is_requested() {
            return Err(Error::cancelled());
        }
        let start = Start {
            longest_wait: check.longest_wait,
            stop: check.stop.clone(),
            ..Start::drift_check(check.remediate)
        };
        let started = self.executions().start(deployment, &start)?;
        let finished = self.executions().run(started, Arc::new(Unwatched), check.stop.child())?;
        match (finished.drift, finished.result) {
            (Some(report), Err(error)) if report.status() == DriftStatus::Clean => {
                Ok(DriftReport { error: Some(error.to_string()), ..report })
            }
            (Some(report), _) => Ok(report),
            (None, Err(error)) => Err(error),
            (None, Ok(())) => Err(Error::new("the blueprint's `check_drift` is not a drift check")),
        }
    }

    /// The checks, oldest first, with the end of each drift filled in.
    pub fn history(&self, deployment_id: &str) -> Result<Vec<DriftReport>> {
        let mut reports = self.store.drift_reports(self.deployments().get(deployment_id)?.key)?;
        // For each instance: its next good check, and when each drift that this found has ended.
        type Ends = HashMap<(String, Cause), Option<Timestamp>>;
        let mut later: HashMap<String, (Timestamp, Ends)> = HashMap::new();
        let mut uninstalled: HashMap<String, Timestamp> = HashMap::new();
        for report in reports.iter_mut().rev() {
            for node in &mut report.nodes {
                node.uninstalled_at = uninstalled.remove(&node.instance_id);
                uninstalled
                    .extend(report.is_uninstall.then(|| (node.instance_id.clone(), report.checked_at)));
            }
            for node in report.nodes.iter_mut().filter(|node| node.error.is_none()) {
                let mut ends = Ends::new();
                for change in &mut node.changes {
                    let key = (change.address.clone(), change.cause);
                    change.ended_at = later
                        .get(&node.instance_id)
                        .and_then(|(at, ends)| ends.get(&key).copied().unwrap_or(Some(*at)));
                    ends.insert(key, change.ended_at);
                }
                later.insert(node.instance_id.clone(), (report.checked_at, ends));
            }
        }
        reports.retain(|report| !report.is_uninstall);
        self.follow_repair_plans(&mut reports)?;
        Ok(reports)
    }
}
