//! Which variables can have led to each resource that a plan destroys or replaces.

use std::collections::HashSet;

use crate::model::{ResourceDiff, without_keys};
use crate::plugin::terraform::config::References;

/// The engine's reasons for a destroy or a replacement that no value has a part in.
const OF_THE_SOURCE: [&str; 5] = [
    "replace_because_tainted",
    "replace_by_request",
    "delete_because_no_resource_config",
    "delete_because_wrong_repetition",
    "delete_because_no_move_target",
];

/// Fills in the `variables` of those `diffs`.
pub fn trace_variables(diffs: &mut [ResourceDiff], references: &References) {
    // What others take from a resource is nearly always its id, which an update keeps.
    let remade = diffs
        .iter()
        .filter(|diff| diff.actions.iter().any(|action| action == "create" || action == "delete"));
    let changing: HashSet<String> = remade.map(|diff| without_keys(&diff.address)).collect();
    for diff in diffs.iter_mut().filter(|diff| diff.loss().is_some()) {
        if diff.reason.as_deref().is_some_and(|reason| OF_THE_SOURCE.contains(&reason)) {
            continue;
        }
        // Inside a child module, any argument of its call may be the one.
        let address = without_keys(&diff.address);
        let block = address.split('.').take(2).collect::<Vec<_>>().join(".");
        let is_cause = |argument: &str| match diff.reason.as_deref() {
            _ if block != address => true,
            Some("replace_by_triggers") => argument == "lifecycle",
            _ if diff.forcing.is_empty() => ["count", "for_each"].contains(&argument),
            _ => diff.forcing.iter().any(|name| name == argument),
        };
        diff.variables = references.variables_of(&block, is_cause, |other| changing.contains(other));
    }
}
