//! The states of instances and executions, under Cloudify's names.

use serde::{Deserialize, Serialize};

/// How far an instance is through its lifecycle. The variants are in the order that it passes through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InstanceState {
    Uninitialized,
    Initializing,
    Creating,
    Created,
    Configuring,
    Configured,
    Starting,
    Started,
    Stopping,
    Stopped,
    Deleting,
    Deleted,
}

impl InstanceState {
    /// Whether an install has touched the instance and no uninstall has finished with it.
    pub fn is_live(self) -> bool {
        !matches!(self, Self::Uninitialized | Self::Deleted)
    }
}

/// Whether an execution is still running, and if not, how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExecutionStatus {
    Started,
    Cancelling,
    /// It is being cancelled, with a shorter wait before force is used.
    KillCancelling,
    /// Cloudify's word for success.
    Terminated,
    Failed,
    Cancelled,
    /// It has ended, and left a plan.
    AwaitingApproval,
}

impl ExecutionStatus {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Started | Self::Cancelling | Self::KillCancelling)
    }

    /// As `cfy` shows it.
    pub fn shown(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Cancelling => "cancelling",
            Self::KillCancelling => "kill_cancelling",
            Self::Terminated => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::AwaitingApproval => "awaiting_approval",
        }
    }
}

impl std::fmt::Display for InstanceState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
