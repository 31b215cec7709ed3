//! The attributes that providers call sensitive, for an engine that does not mark them itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Value;

/// The paths to sensitive attributes, by the type of resource or data source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SensitiveAttributes(BTreeMap<String, BTreeSet<Vec<String>>>);

impl SensitiveAttributes {
    /// In a path, it stands for each item of a list, a set or a map.
    pub const EACH: &str = "*";

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, resource_type: &str, path: Vec<String>) {
        self.0.entry(resource_type.to_owned()).or_default().insert(path);
    }

    pub fn add_all(&mut self, others: &Self) {
        for (resource_type, paths) in &others.0 {
            self.0.entry(resource_type.clone()).or_default().extend(paths.iter().cloned());
        }
    }

    pub fn has_any_of(&self, resource_type: &str) -> bool {
        self.0.contains_key(resource_type)
    }

    /// Marks those among the `attributes` of one resource as secret.
    pub fn mark(&self, resource_type: &str, attributes: &mut Value) {
        self.0.get(resource_type).into_iter().flatten().for_each(|path| mark_at(attributes, path));
    }
}

fn mark_at(value: &mut Value, path: &[String]) {
    match path.split_first() {
        None => value.secret |= !value.is_null(),
        Some((step, rest)) if step == SensitiveAttributes::EACH => {
            value.children_mut().for_each(|item| mark_at(item, rest));
        }
        Some((step, rest)) => value.get_mut(step).into_iter().for_each(|inner| mark_at(inner, rest)),
    }
}
