//! Reads the engine's JSON form of a plan, with its secrets and its unknown values marked.

mod causes;
mod configuration;
mod diff;
mod document;
mod drift;
mod foreseen;
mod marks;

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value as Json;

pub use causes::trace_variables;
pub use configuration::declared_resources;
pub use document::PlanDocument;
pub use drift::Comparison;
pub use foreseen::{foreseen_outputs, foreseen_resources, may_hold_sets};
pub use marks::{MARKED_SIDES, marked_document};

use super::state::{Edit, Entry, Mode, address, by_name, with_deposed};
use crate::model::{Drift, Map, Secrets, Value, without_keys};
use document::{CheckStatus, Invocation, ResourceChange, do_nothing};
use marks::{fill_unknown, mark_sides};

#[derive(Default)]
pub struct EnginePlan {
    pub changes: Vec<PlannedChange>,
    /// Of every resource instance that it knows, changed or not.
    pub addresses: IndexSet<String>,
    /// The resources whose values go into its changes, without keys. None if the engine is too old to say.
    relevant: Option<HashSet<String>>,
    /// Each address that a resource is moved to, and the one that it is moved from.
    moves: Vec<(String, String)>,
    imports: Vec<String>,
    invocations: Vec<PlannedInvocation>,
    /// The names of the outputs that change.
    pub changed_outputs: Vec<String>,
    /// The address of each `check` block that fails, and what it says.
    failed_checks: Vec<(String, String)>,
    /// The names of the resources that stay as they are.
    unchanged: Vec<String>,
}

/// One run of an `action` block.
struct PlannedInvocation {
    address: String,
    triggered_by: Option<String>,
    settings: Value,
}

#[derive(Default)]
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
            plan.moves.extend(
                resource.previous_address.iter().map(|from| (resource.address.clone(), from.clone())),
            );
            plan.imports.extend(resource.change["importing"].is_object().then(|| resource.address.clone()));
            if resource.mode != Mode::Managed || do_nothing(&resource.change["actions"]) {
                plan.unchanged.push(resource.name);
            } else {
                plan.changes.push(PlannedChange::read(resource));
            }
        }
        plan.invocations = document.action_invocations.into_iter().map(PlannedInvocation::read).collect();
        let outputs = document.output_changes.into_iter();
        plan.changed_outputs = outputs.filter(|(_, output)| output.changes()).map(|(name, _)| name).collect();
        // The marks are incomplete: a resource may repeat a sensitive argument in an unmarked attribute.
        let written = plan.changes.iter().map(|change| &change.written);
        let marked = written.chain(plan.invocations.iter().map(|invocation| &invocation.settings));
        marked.for_each(|value| secrets.learn(&value.secret_parts().into()));
        plan.changes.iter_mut().for_each(|change| change.finish(secrets));
        for result in document.checks.into_iter().flat_map(|check| check.instances) {
            if matches!(result.status, CheckStatus::Fail | CheckStatus::Error) {
                let messages: Vec<String> =
                    result.problems.into_iter().map(|problem| problem.message).collect();
                plan.failed_checks
                    .push((secrets.redact(&result.address.to_display), secrets.redact(&messages.join("\n"))));
            }
        }
        plan
    }

    /// Whether an apply would do anything. The engine also counts the data source of a `check` block, which
    /// is read at every apply.
    pub fn has_changes(&self) -> bool {
        !self.changed_outputs.is_empty() || self.outline().next().is_some()
    }

    /// Each address that it does something to, and what it does there.
    pub fn outline(&self) -> impl Iterator<Item = (&str, String)> {
        let changes =
            self.changes.iter().map(|change| (change.raw_address.as_str(), change.actions.join(", then ")));
        let moves = self.moves.iter().map(|(to, _)| (to.as_str(), "move".to_owned()));
        let imports = self.imports.iter().map(|address| (address.as_str(), "import".to_owned()));
        let invocations =
            self.invocations.iter().map(|action| (action.address.as_str(), "invoke".to_owned()));
        changes.chain(moves).chain(imports).chain(invocations)
    }

    /// Adds what kedge does to the state before the engine is given it.
    pub fn add_edits(&mut self, edits: &[Edit], secrets: &Secrets) {
        for edit in edits {
            match edit {
                Edit::Move { from, to } => {
                    let (from, to) = (from.to_string(), to.to_string());
                    for change in self.changes.iter_mut().filter(|change| change.raw_address == to) {
                        change.previous_address = Some(from.clone());
                    }
                    self.moves.push((to, from));
                }
                Edit::Import { address } | Edit::Restore { address } => self.imports.push(address.clone()),
                Edit::Forget { address, .. } => self.changes.push(PlannedChange {
                    raw_address: address.clone(),
                    address: secrets.redact(address),
                    actions: vec!["forget".to_owned()],
                    ..PlannedChange::default()
                }),
                Edit::Create { .. } | Edit::Convert { .. } => {}
            }
        }
    }

    /// Adds the resources that other Modules give it, each with where it comes from.
    pub fn add_arrivals(&mut self, arrivals: &[(String, String)]) {
        self.moves.extend(arrivals.iter().map(|(from, to)| (to.clone(), from.clone())));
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
        let failed =
            drifts.iter().filter_map(|drift| Some((drift.address.clone(), drift.message.as_deref()?)));
        let failed = failed.map(|(address, message)| {
            (address, serde_json::json!({"actions": [], "message": message}).into())
        });
        let mut drifts = by_name(unchanged.chain(changed).collect());
        drifts.extend(failed);
        published.insert("is_drifted", !drifts.is_empty());
        published.insert("drifts", drifts);
    }
}

impl PlannedInvocation {
    fn read(Invocation { address, kind, lifecycle_action_trigger, rest }: Invocation) -> Self {
        let mut written = Value::from(rest);
        mark_sides(&mut written, &kind);
        let mut settings = written.get("config_values").cloned().unwrap_or_default();
        fill_unknown(&mut settings, written.get("config_unknown").unwrap_or(&Value::null()));
        let triggered_by = lifecycle_action_trigger.map(|trigger| trigger.triggering_resource_address);
        Self { address, triggered_by, settings }
    }
}

impl PlannedChange {
    fn read(resource: ResourceChange) -> Self {
        let ResourceChange {
            module_address,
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
                address(&module_address, "managed", &kind, &name, &index),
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

    /// Whether the object that is there stays, and stays in the state. Of an action that kedge does not know, it may not.
    pub fn keeps_the_object(&self) -> bool {
        self.actions.iter().all(|action| action == "create" || action == "update")
    }

    pub fn replaces(&self) -> bool {
        self.does("create") && self.does("delete")
    }

    pub fn is_tainted(&self) -> bool {
        self.reason.as_deref() == Some("replace_because_tainted")
    }
}
