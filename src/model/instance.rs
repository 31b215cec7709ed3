//! One running copy of a node.

use serde::{Deserialize, Serialize};

use super::InstanceState;

#[derive(Clone, Debug)]
pub struct Instance {
    pub id: String,
    pub node_id: String,
    /// Its place among the node's instances.
    pub index: usize,
    /// Each scaling group that it is in, and which instance of that group. Innermost first.
    pub groups: Vec<(String, usize)>,
    pub state: InstanceState,
    /// In its latest engine state.
    pub resources: usize,
    pub links: Vec<Link>,
    /// An update has taken it out of the blueprint. It stays until it is destroyed.
    pub is_removed: bool,
}

/// One of the node's relationships, made between two instances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// The place in the node's list of relationships.
    pub relationship: usize,
    pub target_id: String,
}
