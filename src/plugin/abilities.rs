//! What a node can do. The rest of kedge asks this, and never which type a node has.

use super::terraform::{ENGINE_TYPE, MODULE_TYPE};
use crate::blueprint::Node;

/// What kedge can do with a node, beside running the operations that it has.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    /// Each instance has a state that lists its resources, and kedge keeps that state's history.
    pub holds_state: bool,
    /// It can say what applying it would change, also for single resources.
    pub can_be_planned: bool,
    /// The drift that a check finds in it can be undone.
    pub can_be_repaired: bool,
    /// A change or a heal is applied to what exists, so it is reinstalled only on request.
    pub is_updated_in_place: bool,
    /// It only provides the program that other nodes run on.
    pub is_engine: bool,
}

pub fn abilities(node: &Node) -> Abilities {
    if node.is_a(MODULE_TYPE) {
        Abilities {
            holds_state: true,
            can_be_planned: true,
            can_be_repaired: true,
            is_updated_in_place: true,
            is_engine: false,
        }
    } else {
        Abilities { is_engine: node.is_a(ENGINE_TYPE), ..Abilities::default() }
    }
}
