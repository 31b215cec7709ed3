//! What a plan destroys or replaces, and what causes that, in a sentence for each.

use indexmap::IndexSet;

use crate::model::{InstanceState, Loss, Preview, ResourceDiff, counted, in_backticks};
use crate::store::PlannedNode;

/// `resources` is the diff of `preview`, which is of one operation of `node`.
pub fn losses_of(
    name: &str,
    node: &PlannedNode,
    preview: &Preview,
    resources: &[ResourceDiff],
) -> Vec<String> {
    let lost: Vec<_> = resources.iter().filter_map(|diff| Some((diff, diff.loss()?))).collect();
    let name = in_backticks(name);
    if node.becomes == Some(InstanceState::Deleted) && lost.len() > 1 {
        return vec![format!(
            "{name}: {} are destroyed, as it is uninstalled",
            counted(lost.len(), "resource")
        )];
    }
    let sentence = |(diff, loss): (&ResourceDiff, Loss)| {
        let verb = if loss == Loss::Replaced { "replaced" } else { "destroyed" };
        let fate = if preview.speculative.is_some() {
            format!("may be {verb} (preview)")
        } else {
            format!("is {verb}")
        };
        let forcing: IndexSet<String> = diff.forcing.iter().map(|name| in_backticks(name)).collect();
        let forced =
            if forcing.is_empty() { String::new() } else { format!(", forced by {}", joined(forcing)) };
        let causes: IndexSet<String> = preview.causes_of(diff).map(|read| read.what.clone()).collect();
        let caused = match causes.len() {
            0 => String::new(),
            1 => format!(", because {} changes", joined(causes)),
            _ => format!(", because {} change", joined(causes)),
        };
        format!("{name}: {} {fate}{forced}{caused}", in_backticks(&diff.address))
    };
    lost.into_iter().map(sentence).collect()
}

fn joined(parts: IndexSet<String>) -> String {
    let mut parts = Vec::from_iter(parts);
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}
