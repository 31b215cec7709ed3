//! One running copy of a node.

use serde::{Deserialize, Serialize};

use super::InstanceState;

#[derive(Clone, Debug)]
pub struct Instance {
    pub id: String,
    pub node_id: String,
    pub state: InstanceState,
    pub links: Vec<Link>,
}

/// One of the node's relationships, made between two instances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// The place in the node's list of relationships.
    pub relationship: usize,
    pub target_id: String,
}
