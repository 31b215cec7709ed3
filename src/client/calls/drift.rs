//! Drift checks, and what they have found.

use std::time::Duration;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::Table;
use crate::client::{Call, Caller, Progress};
use crate::manager::DriftCheck;
use crate::model::DriftReport;
use crate::model::Role::Viewer;

pub const ALL: Table = &[&INSTALLED, &CHECK, &HISTORY, &CURRENT];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub deployment_ids: IndexSet<String>,
    pub remediate: bool,
    pub longest_wait: Duration,
}

/// Gives the deployments that have an installed instance, and then the rest.
pub const INSTALLED: Call<(), [Vec<String>; 2]> = Call::reads("drift.installed", Viewer, |caller, ()| {
    let both: [_; 2] = caller.drift().deployments_by_installation()?.into();
    Ok(both.map(|deployments| deployments.into_iter().map(|deployment| deployment.id).collect()))
});

pub const CHECK: Call<Check, Vec<DriftReport>> = Call::runs("drift.check", |caller, check| {
    let deployments = check.deployment_ids.iter().map(|id| caller.deployments().get(id));
    let deployments = deployments.collect::<Result<Vec<_>, _>>()?;
    caller.tell(Progress::Checking(deployments.len()));
    let check = DriftCheck {
        remediate: check.remediate,
        longest_wait: check.longest_wait,
        stop: caller.stop.clone(),
        on_report: &|_| caller.tell(Progress::Checked),
    };
    Ok(shown(caller, caller.drift().check(&deployments, &check)))
});

pub const HISTORY: Call<String, Vec<DriftReport>> =
    Call::reads("drift.history", Viewer, |caller, id| Ok(shown(caller, caller.drift().history(&id)?)));

/// Gives each instance's latest result.
pub const CURRENT: Call<String, Option<DriftReport>> = Call::reads("drift.current", Viewer, |caller, id| {
    let report = caller.drift().current(&caller.deployments().get(&id)?)?;
    Ok(report.map(|report| report.revealing(caller.reveal)))
});

fn shown(caller: &Caller, reports: Vec<DriftReport>) -> Vec<DriftReport> {
    reports.into_iter().map(|report| report.revealing(caller.reveal)).collect()
}
