//! A plan in short: how much it changes, and which attributes.

use super::EnginePlan;
use super::marks::fill_unknown;
use crate::model::{Counts, Data, Difference, ResourceDiff, Value, real_differences};

impl EnginePlan {
    pub fn counts(&self) -> Counts {
        let count = |action| self.changes.iter().filter(|change| change.does(action)).count();
        Counts { add: count("create"), change: count("update"), destroy: count("delete") }
    }

    /// `document` is the same plan, whole and marked.
    pub fn diff(&self, document: &Value) -> Vec<ResourceDiff> {
        let plain = |address: String, actions, attributes| ResourceDiff {
            address,
            actions,
            reason: None,
            attributes,
            forcing: Vec::new(),
        };
        let adopted = self
            .adopted
            .iter()
            .map(|(address, way)| plain(address.clone(), vec![way.to_string()], Vec::new()));
        let resources = self.changes.iter().map(|change| {
            let mut attributes = if change.after.is_null() {
                Vec::new()
            } else {
                real_differences(&change.before, &change.after)
            };
            // A new object computes many attributes afresh, and they would bury those that were asked for.
            let forces =
                |path: &str| change.forcing.iter().any(|name| path.split(['.', '[']).next() == Some(name));
            attributes.retain(|Difference { path, after, .. }| {
                after.data != Data::Unknown || !change.does("create") || forces(path)
            });
            ResourceDiff {
                reason: change.reason.clone(),
                forcing: change.forcing.clone(),
                ..plain(change.address.clone(), change.actions.clone(), attributes)
            }
        });
        let outputs =
            document.get("output_changes").and_then(Value::as_map).into_iter().flat_map(|all| all.iter());
        let outputs = outputs.filter_map(|(name, change)| {
            let part = |name: &str| change.get(name).cloned().unwrap_or_default();
            let actions: Vec<String> =
                part("actions").children().filter_map(Value::as_str).map(str::to_owned).collect();
            let mut after = part("after");
            fill_unknown(&mut after, &part("after_unknown"));
            let attributes = real_differences(&part("before"), &after);
            (actions != ["no-op"]).then(|| plain(format!("output.{}", name.text), actions, attributes))
        });
        adopted.chain(resources).chain(outputs).collect()
    }
}
