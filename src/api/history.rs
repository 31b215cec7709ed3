//! A deployment's past: state versions, their differences, and revisions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Time;
use crate::model::{self, ChangeKind, Difference, Reveal};
use crate::store::{self, Position, RevisionStatus, StoredState};

/// A request to go back to a revision, or with `preview`, to plan that.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RollBack {
    pub to: Option<u32>,
    pub preview: bool,
    pub force: bool,
    pub allow_protected: bool,
}

/// The parameter that chooses a version of a state. The default is the latest.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PullState {
    pub version: Option<u32>,
}

/// The parameters that name two versions of a state.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["from", "to"]))]
pub struct DiffStates {
    pub from: u32,
    pub to: u32,
}

/// A request to make an earlier version of a state the current one.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["version"]))]
pub struct RestoreState {
    pub version: u32,
    pub force: bool,
}

/// One version of a node's state.
#[derive(Serialize, JsonSchema)]
pub struct StateVersion {
    pub version: u32,
    pub serial: u64,
    pub lineage: String,
    pub resources: usize,
    pub execution_id: String,
    pub created_at: Time,
    /// Whether it is from a worker that had been given up.
    pub late: bool,
}

/// A resource or an output that differs between two versions.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StateChange {
    pub address: String,
    pub change: String,
    pub attributes: Vec<AttributeChange>,
}

/// One attribute that differs between two versions.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AttributeChange {
    pub path: String,
    pub before: Json,
    pub after: Json,
}

/// What a rollback can go back to.
#[derive(Serialize, JsonSchema)]
pub struct Revision {
    pub revision: u32,
    pub blueprint_id: String,
    pub created_at: Time,
    pub execution_id: String,
    pub current: bool,
    /// Which revisions a deployment is between, if it is not at one.
    pub note: Option<String>,
    /// This and the next two are set if a pull-request trigger has planned the change.
    pub commit: Option<String>,
    pub pull_request: Option<u64>,
    pub merged_by: Option<String>,
}

impl From<StoredState> for StateVersion {
    fn from(state: StoredState) -> Self {
        let StoredState { version, serial, lineage, resources, execution_id, .. } = state;
        Self {
            version,
            serial,
            lineage,
            resources,
            execution_id,
            created_at: Time(state.created_at),
            late: state.is_late,
        }
    }
}

impl StateChange {
    pub fn new(model::Change { address, kind, attributes }: model::Change, reveal: Reveal) -> Self {
        let attribute = |Difference { path, before, after }| AttributeChange {
            path,
            before: before.to_json(reveal),
            after: after.to_json(reveal),
        };
        let change = match kind {
            ChangeKind::Added => "added",
            ChangeKind::Removed => "removed",
            ChangeKind::Changed => "changed",
        };
        Self {
            address,
            change: change.to_owned(),
            attributes: attributes.into_iter().map(attribute).collect(),
        }
    }
}

impl Revision {
    pub fn new(revision: store::Revision, position: Position) -> Self {
        let store::Revision { number, blueprint_id, execution_id, created_at, provenance, .. } = revision;
        let (commit, pull_request, merged_by) =
            provenance.map(|own| (Some(own.commit), own.pull_request, own.merged_by)).unwrap_or_default();
        let is_left = position.revision == Some(number);
        let note = match position.status {
            RevisionStatus::RollingBackTo(goal) if goal == number => {
                Some("the goal of an unfinished rollback".to_owned())
            }
            RevisionStatus::RollingBackTo(goal) if is_left => {
                Some(format!("left by an unfinished rollback to {goal}"))
            }
            RevisionStatus::Changed if is_left => {
                Some("last good: a later change is unfinished or partial".to_owned())
            }
            _ => None,
        };
        let current = position.current() == Some(number);
        Self {
            revision: number,
            blueprint_id,
            created_at: Time(created_at),
            execution_id,
            current,
            note,
            commit,
            pull_request,
            merged_by,
        }
    }
}
