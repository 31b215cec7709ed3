//! State versions, their differences, and revisions.

use serde_json::{Value as Json, json};

use super::time;
use crate::model::{Change, ChangeKind, Difference, Reveal};
use crate::store::{Position, Revision, RevisionStatus, StoredState};

pub fn state(state: &StoredState) -> Json {
    json!({
        "version": state.version,
        "serial": state.serial,
        "lineage": state.lineage,
        "resources": state.resources,
        "execution_id": state.execution_id,
        "created_at": time(state.created_at),
    "late": state.is_late,
    })
}

pub fn change(Change { address, kind, attributes }: &Change, reveal: Reveal) -> Json {
    let attribute = |Difference { path, before, after }: &Difference| json!({"path": path, "before": before.plain(reveal), "after": after.plain(reveal)});
    let word = match kind {
        ChangeKind::Added => "added",
        ChangeKind::Removed => "removed",
        ChangeKind::Changed => "changed",
    };
    json!({"address": address, "change": word, "attributes": attributes.iter().map(attribute).collect::<Json>()})
}

pub fn revision(revision: &Revision, position: Position) -> Json {
    json!({
        "revision": revision.number,
        "blueprint_id": revision.blueprint_id,
        "created_at": time(revision.created_at),
        "execution_id": revision.execution_id,
        "current": position.current() == Some(revision.number),
        "note": revision_note(revision.number, position),
    })
}

/// Tells which revisions a deployment is between, if it is not at one.
pub fn revision_note(number: u32, Position { revision, status }: Position) -> Option<String> {
    match status {
        RevisionStatus::RollingBackTo(goal) if goal == number => {
            Some("the goal of an unfinished rollback".to_owned())
        }
        RevisionStatus::RollingBackTo(goal) if revision == Some(number) => {
            Some(format!("left by an unfinished rollback to {goal}"))
        }
        RevisionStatus::Changed if revision == Some(number) => {
            Some("last good: a later change is unfinished or partial".to_owned())
        }
        _ => None,
    }
}
