//! What has changed a Module's state but no resource: moves, imports, and resources that were forgotten.
//!
//! An earlier source knows nothing of these, so a rollback has to undo them first. The log is stored as JSON:
//! a field may be added, with a default, but never renamed.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::inventory::address;
use crate::model::BlobId;

/// The address of a managed resource instance, in its parts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    pub module: String,
    pub kind: String,
    pub name: String,
    pub key: Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Move {
        from: Box<Address>,
        to: Box<Address>,
    },
    Import {
        address: String,
    },
    Forget {
        address: String,
        /// A state that holds the resource. None if no state is stored.
        state: Option<BlobId>,
    },
    /// A move has turned the object at `from` into one of another type.
    Convert {
        from: String,
        address: String,
    },
    /// An object that was forgotten is back in the state.
    Restore {
        address: String,
    },
    /// A new object has taken the address of one that was imported.
    Create {
        address: String,
    },
}

/// Each edit with its mark, oldest first. An edit may be in it that a failure has kept from happening.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EditLog(Vec<(Mark, Edit)>);

/// A place in the log. It is a time, so that it still tells earlier from later once an instance has been
/// removed and made again.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Mark(i64);

impl Mark {
    pub fn is_start(&self) -> bool {
        *self == Self::default()
    }
}

impl EditLog {
    pub fn end(&self) -> Mark {
        self.0.last().map(|(mark, _)| *mark).unwrap_or_default()
    }

    pub fn since(&self, mark: Mark) -> Vec<Edit> {
        self.0.iter().filter(|(own, _)| *own > mark).map(|(_, edit)| edit.clone()).collect()
    }

    pub fn extend(&mut self, edits: impl IntoIterator<Item = Edit>) {
        let mark = Mark(jiff::Timestamp::now().as_microsecond().max(self.end().0 + 1));
        self.0.extend(edits.into_iter().map(|edit| (mark, edit)));
    }

    /// Of the addresses at which the engine has created an object, only those of imports are worth noting.
    pub fn note_created<'a>(&mut self, addresses: impl Iterator<Item = &'a String>) {
        let imported = imported(self.0.iter().map(|(_, edit)| edit), |_| true);
        let replaced = addresses.filter(|address| imported.contains(*address));
        self.extend(replaced.map(|address| Edit::Create { address: address.clone() }));
    }
}

/// The addresses at which the objects that `edits` have imported may be now.
///
/// A converted object counts as imported if `existed` holds for the address that it had before `edits`.
pub fn imported<'a>(
    edits: impl IntoIterator<Item = &'a Edit>,
    existed: impl Fn(&str) -> bool,
) -> HashSet<String> {
    let (mut imported, mut forgotten) = (HashSet::new(), HashSet::new());
    let mut first_addresses = HashMap::<String, String>::new();
    for edit in edits {
        if let Edit::Move { from, to } = edit {
            let first = first_addresses.get(&from.to_string()).cloned().unwrap_or_else(|| from.to_string());
            first_addresses.insert(to.to_string(), first);
        }
        match edit {
            Edit::Import { address } => _ = imported.insert(address.clone()),
            Edit::Convert { from, address }
                if imported.contains(from) || existed(first_addresses.get(from).unwrap_or(from)) =>
            {
                _ = imported.insert(address.clone())
            }
            Edit::Create { address } | Edit::Convert { address, .. } => _ = imported.remove(address),
            Edit::Move { from, to } if imported.contains(&from.to_string()) => {
                _ = imported.insert(to.to_string())
            }
            Edit::Move { to, .. } => _ = imported.remove(&to.to_string()),
            Edit::Forget { address, .. } => _ = forgotten.insert(address),
            // It counts as imported only if it did when it was forgotten, or if it was forgotten before these edits.
            Edit::Restore { address } if forgotten.contains(address) => {}
            Edit::Restore { address } => _ = imported.insert(address.clone()),
        }
    }
    imported
}

impl Edit {
    pub fn moving(from: Address, to: Address) -> Self {
        Self::Move { from: from.into(), to: to.into() }
    }

    /// The address that it puts an object at.
    pub fn arrives_at(&self) -> Option<String> {
        match self {
            Self::Move { to, .. } => Some(to.to_string()),
            Self::Import { address }
            | Self::Restore { address }
            | Self::Create { address }
            | Self::Convert { address, .. } => Some(address.clone()),
            Self::Forget { .. } => None,
        }
    }

    /// A move to another type has converted the object, and no engine converts it back. So the old form
    /// counts as forgotten.
    pub fn of_move(from: Address, to: Address) -> Vec<Self> {
        if from.kind == to.kind {
            return vec![Self::moving(from, to)];
        }
        vec![
            Self::Forget { address: from.to_string(), state: None },
            Self::Convert { from: from.to_string(), address: to.to_string() },
        ]
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&address(&self.module, "managed", &self.kind, &self.name, &self.key))
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Move { from, to } => write!(f, "{from}: moved to {to}"),
            Self::Convert { from, address } => write!(f, "{from}: moved to {address}"),
            Self::Import { address } | Self::Restore { address } => {
                write!(f, "{address}: taken into the state")
            }
            Self::Forget { address, .. } => write!(f, "{address}: forgotten, and not destroyed"),
            Self::Create { address } => write!(f, "{address}: created"),
        }
    }
}
