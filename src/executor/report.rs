//! How a run went, instance by instance.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Answer, Error, ErrorKind, Result};
use crate::workflow::End;

/// How the walk of a task graph went, instance by instance.
#[derive(Default)]
pub struct Report {
    /// These are the instances that had work to do, in the order that they ended.
    pub instances: Vec<InstanceReport>,
    /// These are only the causes. What was skipped because of them is not repeated here.
    pub errors: Vec<Error>,
    /// Whether a stop left something undone.
    pub cancelled: bool,
    /// Whether an operation would have gone beyond the plan, and is left for another.
    pub has_unplanned: bool,
}

/// How one operation ended.
pub struct Answered {
    pub instance: usize,
    pub link: Option<(usize, End)>,
    pub key: String,
    pub operation: String,
    pub result: Result<Answer>,
}

/// How one instance's work ended, and how long it took.
#[derive(Clone, Serialize, Deserialize)]
pub struct InstanceReport {
    pub instance_id: String,
    pub node_id: String,
    pub verdict: InstanceOutcome,
    pub took: Duration,
}

/// The way in which an instance's work ended.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum InstanceOutcome {
    Succeeded,
    Failed,
    /// Something that it waits for failed, or it is left for another plan.
    Skipped,
    Cancelled,
}

impl Report {
    /// Adds a later graph of the same execution. An instance keeps its first outcome that was not a success.
    pub fn extend(&mut self, later: Self) {
        let places: HashMap<String, usize> = self
            .instances
            .iter()
            .enumerate()
            .map(|(place, known)| (known.instance_id.clone(), place))
            .collect();
        for instance in later.instances {
            match places.get(&instance.instance_id).map(|place| &mut self.instances[*place]) {
                Some(known) if known.verdict == InstanceOutcome::Succeeded => *known = instance,
                Some(_) => {}
                None => self.instances.push(instance),
            }
        }
        self.errors.extend(later.errors);
        self.has_unplanned |= later.has_unplanned;
        self.cancelled |= later.cancelled;
    }
}

impl InstanceOutcome {
    pub(super) fn of(error: &Error) -> Self {
        match error.kind {
            ErrorKind::Cancelled => Self::Cancelled,
            ErrorKind::Unplanned => Self::Skipped,
            _ => Self::Failed,
        }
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
