//! How kedge's copy of a Module's state stands to the one in the user's backend.

use serde::{Deserialize, Serialize};

use crate::plugin::terraform::state::StatePlace;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(from = "StoredFlags", into = "StoredFlags")]
pub struct StateCopy {
    pub sync: BackendSync,
    pub storage: StateStorage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum BackendSync {
    /// Both have the same state, or there is no backend but kedge.
    #[default]
    InSync,
    /// The backend may have a later state than kedge's copy.
    CopyStale,
    /// The backend has not taken the latest state, which only kedge has.
    BackendBehind,
}

/// What `skip_state_storage` said at the last run. A state that only kedge has is stored either way.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StateStorage {
    #[default]
    Stored,
    Skipped,
}

pub enum SyncEvent<'a> {
    /// A command that may change the state in this place is about to start.
    RunStarts(&'a StatePlace),
    /// kedge has stored a state that belongs in this place, but did not get there.
    NotSaved(&'a StatePlace),
    Pulled,
    /// The backend has taken kedge's state, or the user has chosen the backend's.
    Reconciled,
}

impl StateCopy {
    pub fn note(&mut self, event: SyncEvent) {
        use {BackendSync::*, SyncEvent::*};
        self.sync = match (self.sync, event) {
            (_, RunStarts(StatePlace::Remote(_))) => CopyStale,
            (_, NotSaved(StatePlace::File(_) | StatePlace::Remote(_))) => BackendBehind,
            (_, RunStarts(_) | NotSaved(_)) | (CopyStale, Pulled) | (BackendBehind, Reconciled) => InSync,
            (unchanged, Pulled | Reconciled) => unchanged,
        };
    }
}

impl StateStorage {
    pub fn skipped_if(is_skipped: bool) -> Self {
        if is_skipped { Self::Skipped } else { Self::Stored }
    }
}

/// The form in which a record stores a `StateCopy`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredFlags {
    backend_is_behind: bool,
    copy_is_stale: bool,
    keeps_no_state: bool,
}

impl From<StoredFlags> for StateCopy {
    fn from(flags: StoredFlags) -> Self {
        let sync = match (flags.backend_is_behind, flags.copy_is_stale) {
            (true, _) => BackendSync::BackendBehind,
            (false, true) => BackendSync::CopyStale,
            (false, false) => BackendSync::InSync,
        };
        Self { sync, storage: StateStorage::skipped_if(flags.keeps_no_state) }
    }
}

impl From<StateCopy> for StoredFlags {
    fn from(StateCopy { sync, storage }: StateCopy) -> Self {
        Self {
            backend_is_behind: sync == BackendSync::BackendBehind,
            copy_is_stale: sync == BackendSync::CopyStale,
            keeps_no_state: storage == StateStorage::Skipped,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::record::Record;
    use super::{BackendSync::*, StateStorage::*, *};

    #[test]
    fn a_record_keeps_its_stored_form() {
        for (behind, stale, skips, expected) in [
            (false, false, false, (InSync, Stored)),
            (false, true, true, (CopyStale, Skipped)),
            (true, false, true, (BackendBehind, Skipped)),
        ] {
            let old = json!({
                "backend_is_behind": behind, "copy_is_stale": stale, "keeps_no_state": skips,
                "place": {"held": "terraform.tfstate"},
                "unreached": {"baseline": "ab", "reached": ["a.b"]},
                "lost_outputs": {"port": 8080},
            });
            let record = Record::read(Some(&old)).unwrap();
            assert_eq!((record.copy.sync, record.copy.storage), expected);
            let new = serde_json::to_value(&record).unwrap();
            old.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&new[key], value, "{key}"));
        }
        let of_another_plugin = json!({"generated": {"values": [1]}});
        assert_eq!(Record::read(Some(&of_another_plugin)).unwrap().copy.sync, InSync);
    }

    #[test]
    fn a_pull_does_not_hide_that_the_backend_is_behind() {
        let (mut copy, file) = (StateCopy::default(), StatePlace::File("a.tfstate".into()));
        for (event, expected) in [
            (SyncEvent::NotSaved(&StatePlace::default()), InSync),
            (SyncEvent::NotSaved(&file), BackendBehind),
            (SyncEvent::Pulled, BackendBehind),
            (SyncEvent::Reconciled, InSync),
        ] {
            copy.note(event);
            assert_eq!(copy.sync, expected);
        }
    }
}
