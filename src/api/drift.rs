//! Drift reports, as commands, routes and alerts give them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Time, word};
use crate::model::{self, Reveal};

/// A request to check a deployment for drift.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CheckDrift {
    pub remediate: bool,
}

/// What a check has found, or what is known now of each instance.
#[derive(Serialize, JsonSchema)]
pub struct DriftReport {
    pub execution_id: Option<String>,
    pub deployment_id: String,
    pub checked_at: Time,
    pub status: String,
    pub error: Option<String>,
    pub nodes: Vec<NodeDrift>,
    /// The instances that a filter has left out.
    pub unchecked: Vec<String>,
}

/// What was found in one instance.
#[derive(Serialize, JsonSchema)]
pub struct NodeDrift {
    pub node_id: String,
    pub node_instance_id: String,
    pub status: String,
    pub checked_at: Time,
    pub error: Option<String>,
    pub partly_checked: Option<String>,
    pub changes: Vec<Drift>,
    pub remediation: Option<Remediation>,
}

/// One resource that has drifted, for one cause.
#[derive(Serialize, JsonSchema)]
pub struct Drift {
    pub address: String,
    pub kind: String,
    pub actions: Vec<String>,
    pub attributes: Vec<Deviation>,
    pub tainted: bool,
    pub message: Option<String>,
    pub appeared_at: Option<Time>,
    pub ended_at: Option<Time>,
}

/// One attribute that differs.
#[derive(Serialize, JsonSchema)]
pub struct Deviation {
    pub path: String,
    pub expected: Json,
    pub actual: Json,
}

/// What has come of a repair.
#[derive(Serialize, JsonSchema)]
pub struct Remediation {
    pub status: String,
    pub message: String,
    pub plan_id: Option<String>,
}

impl DriftReport {
    pub fn new(mut report: model::DriftReport, reveal: Reveal) -> Self {
        if reveal == Reveal::Public {
            report.withhold();
        }
        let (status, checked_at) = (word(report.status()), report.checked_at);
        let node = |node: model::NodeDrift| NodeDrift {
            status: word(node.status()),
            node_id: node.node_id,
            node_instance_id: node.instance_id,
            checked_at: Time(node.checked_at.unwrap_or(checked_at)),
            error: node.error,
            partly_checked: node.partly_checked,
            changes: node.changes.iter().map(|change| Drift::new(change, reveal)).collect(),
            remediation: node.remediation.map(|own| Remediation {
                status: word(own.status),
                message: own.message,
                plan_id: own.plan_id,
            }),
        };
        let model::DriftReport { execution_id, deployment_id, error, unchecked, nodes, .. } = report;
        let nodes = nodes.into_iter().map(node).collect();
        Self { execution_id, deployment_id, checked_at: Time(checked_at), status, error, nodes, unchecked }
    }
}

impl Drift {
    pub fn new(drift: &model::Drift, reveal: Reveal) -> Self {
        let deviation = |own: &model::Deviation| Deviation {
            path: own.path.clone(),
            expected: own.expected.to_json(reveal),
            actual: own.actual.to_json(reveal),
        };
        Self {
            address: drift.address.clone(),
            kind: word(drift.cause),
            actions: drift.actions.clone(),
            attributes: drift.attributes.iter().map(deviation).collect(),
            tainted: drift.tainted,
            message: drift.message.clone(),
            appeared_at: drift.appeared_at.map(Time),
            ended_at: drift.ended_at.map(Time),
        }
    }
}
