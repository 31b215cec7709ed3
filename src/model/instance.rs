//! One running copy of a node.

use serde::{Deserialize, Serialize};

use super::InstanceState;

/// One copy of a node in a deployment, with the lifecycle state that it has reached.
#[derive(Clone, Debug)]
pub struct Instance {
    pub id: String,
    pub node_id: String,
    /// This is its number among the node's instances, counted from 1.
    pub index: usize,
    /// This lists each scaling group that it is in, innermost first, and which instance of that group.
    pub groups: Vec<(String, usize)>,
    pub state: InstanceState,
    /// This is the number of resources in its latest engine state.
    pub resources: usize,
    pub links: Vec<Link>,
    /// An update has taken it out of the blueprint. It stays until it is destroyed.
    pub is_removed: bool,
}

/// One of the node's relationships, made between two instances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// This is the position in the node's list of relationships.
    pub relationship: usize,
    pub target_id: String,
}
