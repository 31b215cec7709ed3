//! What an execution reports as it goes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One entry in an execution's log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    pub kind: EventKind,
    pub origin: Option<Origin>,
    pub message: String,
}

impl Event {
    pub fn new(kind: EventKind, origin: Option<&Origin>, message: impl Into<String>) -> Self {
        Self { at: Timestamp::now(), kind, origin: origin.cloned(), message: message.into() }
    }
}

/// What an event reports. Apart from `Log`, these are Cloudify's `event_type` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    WorkflowStarted,
    WorkflowSucceeded,
    WorkflowFailed,
    WorkflowCancelled,
    WorkflowNodeEvent,
    TaskStarted,
    TaskSucceeded,
    TaskRescheduled,
    TaskFailed,
    Log(Level),
}

/// How serious a log message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

/// The instance, and the operation, that an event is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub node_id: String,
    pub instance_id: String,
    pub operation: Option<String>,
    /// For a relationship's operation, these are the source and the target instance.
    pub between: Option<(String, String)>,
}

/// As `cfy` writes times.
pub fn time_text(at: Timestamp) -> String {
    format!("{at:.3}")
}
