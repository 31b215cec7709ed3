//! What a drift check finds. Reports are stored as JSON: a field may be added, with a default, but never renamed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Value;

/// Why a resource differs from what is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The resource is no longer as the last apply left it.
    Outside,
    /// It is as the last apply left it, and something else is wanted now.
    Pending,
}

/// One resource that has drifted, for one cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    pub address: String,
    pub cause: Cause,
    /// These are the actions that an apply would take.
    pub actions: Vec<String>,
    pub attributes: Vec<Deviation>,
    pub tainted: bool,
    /// This is true if the drift is only due to a change in something that the resource depends on.
    #[serde(default)]
    pub follows: bool,
    /// This holds what the failed assertions of a `check` block say. Such a drift has no actions.
    #[serde(default)]
    pub message: Option<String>,
    /// This is the time of the check that first found it. The plugin leaves this and `ended_at` empty.
    pub appeared_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

/// One attribute of a drifted resource, with its expected and its actual value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deviation {
    pub path: String,
    pub expected: Value,
    pub actual: Value,
}

/// The overall result of a drift check. The variants are in rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DriftStatus {
    Clean,
    Drifted,
    Failed,
}

/// The results of one drift check of a deployment.
#[derive(Clone, Serialize, Deserialize)]
pub struct DriftReport {
    pub deployment_id: String,
    pub execution_id: Option<String>,
    pub checked_at: Timestamp,
    /// This says why no node could be checked.
    pub error: Option<String>,
    pub nodes: Vec<NodeDrift>,
    /// The instances that could have been checked, and were not.
    #[serde(default)]
    pub unchecked: Vec<String>,
    /// Such a report is no check. It only says when the drift of its nodes has ended.
    #[serde(default)]
    pub is_uninstall: bool,
}

/// What a drift check found on one node instance.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NodeDrift {
    pub node_id: String,
    pub instance_id: String,
    pub error: Option<String>,
    pub changes: Vec<Drift>,
    pub remediation: Option<Remediation>,
    /// This says what the check could not look at, and why.
    #[serde(default)]
    pub partly_checked: Option<String>,
    /// This and the next two are set only where a report merges the results of several checks.
    #[serde(default)]
    pub checked_at: Option<Timestamp>,
    #[serde(default)]
    pub execution_id: Option<String>,
    /// If the latest check failed, this is the time of the earlier check that found `changes`.
    #[serde(default)]
    pub found_at: Option<Timestamp>,
    /// In a history, this is when the instance was uninstalled, if that came before its next check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uninstalled_at: Option<Timestamp>,
}

/// What kedge did to repair an instance's drift.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remediation {
    pub status: RemediationStatus,
    pub message: String,
    /// This names the saved plan of a repair that needs approval.
    #[serde(default)]
    pub plan_id: Option<String>,
}

/// How far the repair of a drift has got.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RemediationStatus {
    Repaired,
    /// The apply worked, and the next check found outside drift all the same.
    DidNotHold,
    Failed,
    /// The repair was not tried.
    HeldBack,
    AwaitingApproval,
    /// This and the rest are never stored. They say what has become of the plan that was awaiting approval.
    Approved,
    Applied,
    Rejected,
    Stale,
}

impl Remediation {
    pub fn new(status: RemediationStatus, message: String) -> Self {
        Self { status, message, plan_id: None }
    }
}

impl Cause {
    pub fn word(self) -> &'static str {
        match self {
            Self::Outside => "outside",
            Self::Pending => "pending",
        }
    }
}

impl DriftStatus {
    pub fn of(failed: bool, drifted: bool) -> Self {
        match (failed, drifted) {
            (true, _) => Self::Failed,
            (_, true) => Self::Drifted,
            _ => Self::Clean,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Clean => "clean",
            Self::Drifted => "drifted",
            Self::Failed => "failed",
        }
    }
}

impl Drift {
    pub fn new(address: String, cause: Cause, actions: Vec<String>) -> Self {
        Self {
            address,
            cause,
            actions,
            attributes: Vec::new(),
            tainted: false,
            follows: false,
            message: None,
            appeared_at: None,
            ended_at: None,
        }
    }

    /// Whether it was deleted outside. Its only attribute is then the `id` that it had.
    pub fn is_gone(&self) -> bool {
        self.cause == Cause::Outside && self.actions == ["create"]
    }

    pub fn is(&self, address: &str, cause: Cause) -> bool {
        self.address == address && self.cause == cause
    }

    /// Nobody is asked first, so a repair destroys nothing but what has itself been changed and must be replaced.
    pub fn is_repairable(&self) -> bool {
        let actions: Vec<&str> = self.actions.iter().map(String::as_str).collect();
        self.cause == Cause::Outside
            && match actions[..] {
                ["create" | "update"] => true,
                ["create", "delete"] | ["delete", "create"] => !self.follows,
                _ => false,
            }
    }

    /// What has happened to the resource, in a few words.
    pub fn summary(&self) -> String {
        if let Some(message) = &self.message {
            return format!("assertion failed: {}", message.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        let actions: Vec<&str> = self.actions.iter().map(String::as_str).collect();
        let words = match (self.cause, actions.as_slice()) {
            _ if self.tainted => "tainted, and due to be replaced",
            (Cause::Outside, ["create"]) => "gone, or no longer recognised",
            (Cause::Outside, ["delete"]) => "added outside",
            (Cause::Outside, _) if self.follows => "depends on what changed outside",
            (Cause::Outside, _) => "changed outside",
            (Cause::Pending, ["create", "delete"] | ["delete", "create"]) => "pending replace",
            (Cause::Pending, _) => return format!("pending {}", actions.join(", then ")),
        };
        words.to_owned()
    }
}

impl NodeDrift {
    /// With nothing found.
    pub fn new(node_id: &str, instance_id: &str) -> Self {
        Self { node_id: node_id.to_owned(), instance_id: instance_id.to_owned(), ..Self::default() }
    }

    pub fn status(&self) -> DriftStatus {
        DriftStatus::of(self.error.is_some(), !self.changes.is_empty())
    }

    pub fn outside(&self) -> impl Iterator<Item = &Drift> {
        self.changes.iter().filter(|change| change.cause == Cause::Outside)
    }
}

impl DriftReport {
    /// As of now.
    pub fn new(deployment_id: &str, nodes: Vec<NodeDrift>) -> Self {
        Self {
            deployment_id: deployment_id.to_owned(),
            execution_id: None,
            checked_at: Timestamp::now(),
            error: None,
            nodes,
            unchecked: Vec::new(),
            is_uninstall: false,
        }
    }

    pub fn status(&self) -> DriftStatus {
        let own = DriftStatus::of(self.error.is_some(), false);
        self.nodes.iter().map(NodeDrift::status).fold(own, DriftStatus::max)
    }

    /// Whether it has looked at all of every instance.
    pub fn is_complete(&self) -> bool {
        self.unchecked.is_empty() && self.nodes.iter().all(|node| node.partly_checked.is_none())
    }
}
