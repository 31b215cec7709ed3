//! What a plan has shown of one operation, for a run that cannot apply a saved engine plan and has to plan anew.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ResourceDiff;

/// The actions that a plan showed for one operation. A later engine plan is judged against them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShownActions {
    /// These are the engine's words for the actions, by address. A deferred operation has those of its preview.
    actions: BTreeMap<String, BTreeSet<String>>,
    /// Whether this is all that it may do, as under an approval. Otherwise it may also create and change.
    pub is_all: bool,
}

impl ShownActions {
    pub fn of(diffs: Vec<ResourceDiff>, is_all: bool) -> Self {
        let mut shown = Self { is_all, ..Self::default() };
        for ResourceDiff { address, actions, .. } in diffs {
            shown.actions.entry(address).or_default().extend(actions);
        }
        shown
    }

    /// Other nodes and deployments may act on an output, so an approval has to cover it too.
    pub fn allows_output(&self, address: &str) -> bool {
        !self.is_all || self.actions.contains_key(address)
    }

    pub fn allows(&self, address: &str, action: &str, is_tainted: bool) -> bool {
        // A replacement that creates first leaves the old object deposed until it is destroyed.
        let current = address.split_once(" (deposed ").map_or(address, |(current, _)| current);
        let has = |action: &str| {
            [address, current]
                .iter()
                .any(|own| self.actions.get(*own).is_some_and(|all| all.contains(action)))
        };
        match action {
            "delete" if is_tainted && has("create") => true,
            "update" if has("create") => true,
            "create" | "update" | "move" | "import" | "invoke" if !self.is_all => true,
            _ => has(action),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_plan_began_may_be_finished_and_nothing_else_is_destroyed() {
        let diff = |address: &str, action: &str| ResourceDiff {
            address: address.to_owned(),
            actions: vec![action.to_owned()],
            ..ResourceDiff::default()
        };
        for is_all in [false, true] {
            let diffs = vec![diff("a.new", "create"), diff("a.old", "delete"), diff("a.kept", "forget")];
            let shown = ShownActions::of(diffs, is_all);
            assert!(shown.allows("a.old (deposed 1f)", "delete", false));
            assert!(shown.allows("a.new", "delete", true));
            assert!(!shown.allows("a.new", "delete", false));
            assert!(!shown.allows("a.kept", "delete", true));
            assert!(!shown.allows("a.other", "forget", false));
            assert_eq!(shown.allows("a.other", "create", false), !is_all);
        }
    }
}
