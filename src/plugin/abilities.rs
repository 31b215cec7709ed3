//! What a node can do. The rest of kedge asks this, and never which type a node has.

use super::components::{COMPONENT_TYPE, SHARED_TYPE};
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
    /// Each instance stands for another deployment.
    pub has_a_deployment: bool,
    /// That deployment is used by others too, and is never its own.
    pub is_shared: bool,
}

impl Abilities {
    /// Whether an installed instance of such a node can go on as one of the other.
    pub fn is_of_the_kind_of(self, other: Self) -> bool {
        let kind = |own: Self| (own.holds_state, own.has_a_deployment, own.is_shared);
        kind(self) == kind(other)
    }
}

pub fn abilities(node: &Node) -> Abilities {
    if node.is_a(MODULE_TYPE) {
        Abilities {
            holds_state: true,
            can_be_planned: true,
            can_be_repaired: true,
            is_updated_in_place: true,
            ..Abilities::default()
        }
    } else if node.is_a(COMPONENT_TYPE) || node.is_a(SHARED_TYPE) {
        Abilities {
            can_be_repaired: node.is_a(COMPONENT_TYPE),
            is_updated_in_place: true,
            has_a_deployment: true,
            is_shared: node.is_a(SHARED_TYPE),
            ..Abilities::default()
        }
    } else {
        Abilities { is_engine: node.is_a(ENGINE_TYPE), ..Abilities::default() }
    }
}

/// Whether it protects resources, or has a deployment that may.
pub fn may_protect(node: &Node) -> bool {
    let protect = node.properties.get("resource_config").and_then(|config| config.get("protect"));
    abilities(node).has_a_deployment || protect.is_some_and(|own| own.is_truthy())
}
