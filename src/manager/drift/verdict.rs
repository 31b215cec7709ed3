//! Reads what is known of a deployment's drift now: each instance's latest result, and what those add up to.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;

use super::summary::{DriftSummary, InstanceSummary};
use crate::executor::Deployment;
use crate::manager::DriftChecks;
use crate::model::{DeploymentKey, DriftReport, DriftStatus, Instance, InstanceState, Result, Value};
use crate::store::{DriftVerdict, Execution, StoredDeployment};

impl DriftChecks<'_> {
    /// The latest result of each instance. None before the first check, and while nothing is installed.
    pub fn current(&self, deployment: &StoredDeployment) -> Result<Option<DriftReport>> {
        let instances = self.store.instances(deployment.key)?;
        let mut merged =
            self.summary_of_installed(deployment, &instances)?.merged(&deployment.id, &instances);
        self.follow_repair_plans(merged.as_mut_slice())?;
        Ok(merged)
    }

    pub(in crate::manager) fn verdict(
        &self,
        deployment: &StoredDeployment,
        instances: &[Instance],
    ) -> Result<Option<DriftVerdict>> {
        let summary = self.summary_of_installed(deployment, instances)?;
        let times = || summary.0.values().filter_map(InstanceSummary::checked_at);
        let (Some(status), Some(oldest), Some(newest)) =
            (summary.statuses()[0], times().min(), times().max())
        else {
            return Ok(None);
        };
        let is_unseen = |(id, applied): &(String, Timestamp)| {
            *applied > summary.0.get(id).and_then(InstanceSummary::checked_at).unwrap_or(newest)
        };
        Ok(Some(DriftVerdict {
            status,
            checked_at: oldest,
            is_outdated: self.store.last_applies(deployment.key)?.iter().any(is_unseen),
            failed: summary.0.values().filter(|known| known.is_failing).count(),
            unchecked: summary.0.values().filter(|known| known.is_incomplete()).count(),
        }))
    }

    /// Whether `execution` was a repair, and everything has been found clean since.
    pub(in crate::manager) fn is_needless_repair(
        execution: &Execution,
        verdict: Option<&DriftVerdict>,
    ) -> bool {
        let is_repair = execution.workflow_id == "remediate"
            || execution.parameters.get("remediate").is_some_and(Value::is_truthy);
        let is_later =
            |verdict: &DriftVerdict| execution.ended_at.is_some_and(|end| end < verdict.checked_at);
        is_repair && verdict.is_some_and(|verdict| verdict.is_all_clear() && is_later(verdict))
    }

    /// Every status that holds for each deployment that has been checked, at the cost of one query.
    /// None stands for an instance that is not fully checked.
    pub fn statuses(&self) -> Result<HashMap<DeploymentKey, Vec<Option<DriftStatus>>>> {
        let absent = [InstanceState::Uninitialized, InstanceState::Deleted];
        let statuses = self.store.drift_standings(absent, |summary: DriftSummary| summary.statuses())?;
        Ok(statuses.into_iter().collect())
    }

    /// Whether the checks have found anything for a remediation to do.
    pub fn has_outside_drift(&self, deployment: &StoredDeployment) -> Result<bool> {
        Ok(self.store.drift_standing(deployment.key)?.as_ref().is_some_and(DriftSummary::has_outside_drift))
    }

    /// Returns each instance's status, in order. A refresh or an apply may know better than the latest check.
    pub fn of_instances(&self, deployment: &Deployment) -> Result<Vec<DriftStatus>> {
        let key = deployment.stored.key;
        let summary: DriftSummary = self.store.drift_standing(key)?.unwrap_or_default();
        let of_instance = |instance: &Instance| {
            let checked = summary.0.get(&instance.id).map_or(DriftStatus::Clean, InstanceSummary::status);
            Ok(match self.instances().drift_flag(key, instance)? {
                _ if !instance.state.is_live() => DriftStatus::Clean,
                Some(is_drifted) => DriftStatus::of(checked == DriftStatus::Failed, is_drifted),
                None => checked,
            })
        };
        deployment.instances.iter().map(of_instance).collect()
    }

    pub(super) fn summary(&self, deployment: &StoredDeployment) -> Result<DriftSummary> {
        let mut summary = self.store.drift_standing(deployment.key)?.unwrap_or_default();
        self.recall_results(deployment, &mut summary)?;
        Ok(summary)
    }

    /// In a deployment that is partly installed, a check that has failed for that very reason still counts.
    fn summary_of_installed(
        &self,
        deployment: &StoredDeployment,
        instances: &[Instance],
    ) -> Result<DriftSummary> {
        let live = instances.iter().filter(|instance| instance.state.is_live());
        let live: HashSet<&String> = live.map(|instance| &instance.id).collect();
        if live.is_empty() {
            return Ok(DriftSummary::default());
        }
        let mut summary = self.summary(deployment)?;
        summary.0.retain(|id, known| {
            live.contains(id) || (known.is_failing && instances.iter().any(|instance| instance.id == *id))
        });
        Ok(summary)
    }
}
