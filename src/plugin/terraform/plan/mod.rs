//! Reads the engine's JSON form of a plan, with its secrets and its unknown values marked.

mod drift;

use serde::Deserialize;
use serde_json::Value as Json;

pub use drift::Comparison;

use super::state::{Entry, address, by_name, mark_by_name};
use crate::model::{Context, Data, Drift, Map, Result, Secrets, Value, from_deep_json};

#[derive(Default)]
pub struct EnginePlan {
    pub changes: Vec<PlannedChange>,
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
    pub reason: Option<String>,
    /// The attributes that force a replacement, by their first step.
    pub forcing: Vec<String>,
    name: String,
    /// As the engine gives it.
    written: Value,
}

#[derive(Deserialize)]
struct Document {
    #[serde(default)]
    resource_changes: Vec<ResourceChange>,
}

#[derive(Deserialize)]
struct ResourceChange {
    #[serde(default)]
    module_address: String,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(default)]
    index: Json,
    deposed: Option<String>,
    action_reason: Option<String>,
    change: Json,
}

impl EnginePlan {
    /// `secrets` learns what the plan calls sensitive.
    pub fn read(json: &[u8], secrets: &mut Secrets) -> Result<Self> {
        let document: Document = from_deep_json(json).context(|| "cannot read the plan")?;
        let mut plan = Self::default();
        for resource in document.resource_changes {
            let mut actions = resource.change["actions"].as_array().into_iter().flatten();
            if actions.all(|action| action == "no-op" || action == "read") {
                plan.unchanged.push(resource.name);
            } else {
                plan.changes.push(PlannedChange::read(resource));
            }
        }
        // The marks are incomplete: a resource may repeat a sensitive argument in an unmarked attribute.
        plan.changes.iter().for_each(|change| secrets.learn(&change.written.secret_parts().into()));
        plan.changes.iter_mut().for_each(|change| change.finish(secrets));
        Ok(plan)
    }

    /// Sets Cloudify's `drifts` and `is_drifted` to the planned changes of what has drifted.
    pub fn publish_drifts(&self, drifts: &[Drift], published: &mut Map) {
        let drifted: std::collections::HashSet<&String> = drifts.iter().map(|drift| &drift.address).collect();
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
        let ResourceChange { module_address, mode, kind, name, index, deposed, action_reason, change } =
            resource;
        let deposed = deposed.map(|id| format!(" (deposed {id})")).unwrap_or_default();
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
        for (side, marks) in [("before", "before_sensitive"), ("after", "after_sensitive")] {
            let marks = written.get(marks).cloned().unwrap_or_default();
            if let Some(values) = written.get_mut(side) {
                mark_like(values, &marks);
                mark_by_name(values, &kind);
            }
        }
        Self {
            raw_address: address(&module_address, &mode, &kind, &name, &index) + &deposed,
            address: String::new(),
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

/// `marks` has the shape of `value`, with `true` where that is sensitive.
fn mark_like(value: &mut Value, marks: &Value) {
    match &marks.data {
        Data::Bool(true) => value.secret = !value.is_null(),
        Data::List(marks) => value.children_mut().zip(marks).for_each(|(item, marks)| mark_like(item, marks)),
        Data::Map(marks) => {
            for (key, marks) in marks.iter() {
                value.get_mut(&key.text).into_iter().for_each(|entry| mark_like(entry, marks));
            }
        }
        _ => {}
    }
}

/// As `mark_like`, but the engine leaves an unknown entry out of its map.
fn fill_unknown(value: &mut Value, marks: &Value) {
    match (&marks.data, &mut value.data) {
        (Data::Bool(true), _) => *value = Value::unknown(),
        (Data::List(marks), Data::List(items)) => {
            items.iter_mut().zip(marks).for_each(|(item, marks)| fill_unknown(item, marks));
        }
        (Data::Map(marks), Data::Map(entries)) => {
            for (key, marks) in marks.iter() {
                match entries.get_mut(&key.text) {
                    Some(entry) => fill_unknown(entry, marks),
                    None if marks.as_bool() == Some(true) => entries.insert(key.clone(), Value::unknown()),
                    None => {}
                }
            }
        }
        _ => {}
    }
}
