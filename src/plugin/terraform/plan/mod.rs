//! Reads the engine's JSON form of a plan, with its secrets and its unknown values marked.

mod diff;
mod document;
mod drift;
mod marks;

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value as Json;

pub use document::PlanDocument;
pub use drift::Comparison;
pub use marks::marked_document;

use super::state::{Entry, address, by_name, with_deposed};
use crate::model::{Drift, Map, Secrets, Value, without_keys};
use document::{ResourceChange, do_nothing};
use marks::{fill_unknown, mark_sides};

#[derive(Default)]
pub struct EnginePlan {
    pub changes: Vec<PlannedChange>,
    /// Of every resource instance that it knows, changed or not.
    pub addresses: IndexSet<String>,
    /// The resources whose values go into its changes, without keys. None if the engine is too old to say.
    relevant: Option<HashSet<String>>,
    /// What it does to the state alone: an address, and `move` or `import`.
    adopted: Vec<(String, &'static str)>,
    /// The names of the resources that stay as they are.
    unchanged: Vec<String>,
}

pub struct PlannedChange {
    /// May hold a secret, in a key.
    pub raw_address: String,
    pub address: String,
    pub actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    /// Where a `moved` block takes it from.
    pub previous_address: Option<String>,
    pub is_deposed: bool,
    pub reason: Option<String>,
    /// The attributes that force a replacement, by their first step.
    pub forcing: Vec<String>,
    name: String,
    /// As the engine gives it.
    written: Value,
}

impl EnginePlan {
    /// `secrets` learns what the plan calls sensitive.
    pub fn of(document: PlanDocument, secrets: &mut Secrets) -> Self {
        let mut plan =
            Self { addresses: document.prior_state.addresses().into_iter().collect(), ..Self::default() };
        let relevant = document.relevant_attributes.iter().map(|relevant| without_keys(&relevant.resource));
        plan.relevant = (document.format_version.as_str() >= "1.1").then(|| relevant.collect());
        for resource in document.resource_changes {
            plan.addresses.insert(resource.address.clone());
            let ways = [
                (resource.previous_address.is_some(), "move"),
                (resource.change["importing"].is_object(), "import"),
            ];
            plan.adopted.extend(
                ways.iter().filter(|way| way.0).map(|way| (secrets.redact(&resource.address), way.1)),
            );
            if do_nothing(&resource.change["actions"]) {
                plan.unchanged.push(resource.name);
            } else {
                plan.changes.push(PlannedChange::read(resource));
            }
        }
        // The marks are incomplete: a resource may repeat a sensitive argument in an unmarked attribute.
        plan.changes.iter().for_each(|change| secrets.learn(&change.written.secret_parts().into()));
        plan.changes.iter_mut().for_each(|change| change.finish(secrets));
        plan
    }

    fn passes_on(&self, resource: &str) -> bool {
        self.relevant.as_ref().is_none_or(|relevant| relevant.contains(resource))
    }

    /// Sets Cloudify's `drifts` and `is_drifted` to the planned changes of what has drifted.
    pub fn publish_drifts(&self, drifts: &[Drift], published: &mut Map) {
        let drifted: HashSet<&String> = drifts.iter().map(|drift| &drift.address).collect();
        let unchanged = self.unchanged.iter().map(|name| Entry {
            name: name.clone(),
            address: String::new(),
            value: None,
        });
        let changed = self.changes.iter().map(|change| Entry {
            name: change.name.clone(),
            address: change.address.clone(),
            value: drifted.contains(&change.address).then(|| change.written.clone()),
        });
        let drifts = by_name(unchanged.chain(changed).collect());
        published.insert("is_drifted", !drifts.is_empty());
        published.insert("drifts", drifts);
    }
}

impl PlannedChange {
    fn read(resource: ResourceChange) -> Self {
        let ResourceChange {
            module_address,
            mode,
            kind,
            name,
            index,
            deposed,
            action_reason,
            change,
            previous_address,
            ..
        } = resource;
        let texts = |list: &Json, pick: fn(&Json) -> &Json| -> Vec<String> {
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(|item| Some(pick(item).as_str()?.to_owned()))
                .collect()
        };
        let actions = texts(&change["actions"], |action| action);
        let forcing = texts(&change["replace_paths"], |path| &path[0]);
        let mut written = Value::from(change);
        mark_sides(&mut written, &kind);
        Self {
            raw_address: with_deposed(
                address(&module_address, &mode, &kind, &name, &index),
                deposed.as_deref(),
            ),
            address: String::new(),
            previous_address,
            is_deposed: deposed.is_some(),
            actions,
            before: Value::null(),
            after: Value::null(),
            reason: action_reason,
            forcing,
            name,
            written,
        }
    }

    fn finish(&mut self, secrets: &Secrets) {
        self.address = secrets.redact(&self.raw_address);
        for (name, side) in [("before", &mut self.before), ("after", &mut self.after)] {
            if let Some(values) = self.written.get_mut(name) {
                values.children_mut().for_each(|attribute| secrets.mark(attribute));
                *side = values.clone();
            }
        }
        fill_unknown(&mut self.after, self.written.get("after_unknown").unwrap_or(&Value::null()));
    }

    pub fn does(&self, action: &str) -> bool {
        self.actions.iter().any(|own| own == action)
    }

    pub fn replaces(&self) -> bool {
        self.does("create") && self.does("delete")
    }

    pub fn is_tainted(&self) -> bool {
        self.reason.as_deref() == Some("replace_because_tainted")
    }
}
