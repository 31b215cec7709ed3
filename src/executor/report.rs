//! How a run went, instance by instance.

use std::time::Duration;

use crate::model::{Error, ErrorKind};

pub struct Report {
    /// Those that had work to do, in the order that they ended.
    pub instances: Vec<InstanceReport>,
    /// The causes alone: what was skipped because of them is not repeated here.
    pub errors: Vec<Error>,
    /// Whether a stop left something undone.
    pub cancelled: bool,
}

#[derive(Clone)]
pub struct InstanceReport {
    pub instance_id: String,
    pub node_id: String,
    pub verdict: Verdict,
    pub took: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Succeeded,
    Failed,
    /// Something that it waits for failed.
    Skipped,
    Cancelled,
}

impl Verdict {
    pub(super) fn of(error: &Error) -> Self {
        if error.kind == ErrorKind::Cancelled { Self::Cancelled } else { Self::Failed }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Succeeded => "done",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
            Self::Cancelled => "cancelled",
        }
    }
}
