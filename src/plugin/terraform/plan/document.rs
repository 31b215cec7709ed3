//! The parts of `show -json` that kedge uses. The whole has the state up to four times over.

use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use crate::model::{Context, Result, from_deep_json};

#[derive(Deserialize)]
pub struct PlanDocument {
    #[serde(default)]
    pub(super) resource_changes: Vec<ResourceChange>,
    #[serde(default)]
    pub(super) prior_state: Prior,
    #[serde(default)]
    pub(super) format_version: String,
    #[serde(default)]
    pub(super) relevant_attributes: Vec<Relevant>,
}

impl PlanDocument {
    pub fn read(json: &[u8]) -> Result<Self> {
        from_deep_json(json).context(|| "cannot read the plan")
    }
}

#[derive(Deserialize)]
pub(super) struct Relevant {
    pub resource: String,
}

/// A state, its `values`, or one of its modules.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Prior {
    #[serde(alias = "root_module")]
    values: Option<Box<Prior>>,
    child_modules: Vec<Prior>,
    resources: Vec<PriorResource>,
}

#[derive(Deserialize)]
struct PriorResource {
    address: String,
}

impl Prior {
    pub fn addresses(self) -> Vec<String> {
        let inner = self.values.map(|values| *values).into_iter().chain(self.child_modules);
        self.resources
            .into_iter()
            .map(|resource| resource.address)
            .chain(inner.flat_map(Self::addresses))
            .collect()
    }
}

#[derive(Deserialize)]
pub(super) struct ResourceChange {
    pub address: String,
    pub previous_address: Option<String>,
    #[serde(default)]
    pub module_address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    #[serde(default)]
    pub index: Json,
    pub deposed: Option<String>,
    pub action_reason: Option<String>,
    #[serde(deserialize_with = "without_idle_values")]
    pub change: Json,
}

/// One that does nothing loses its values as it is read: together they are the state twice over.
fn without_idle_values<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
    let mut change = serde_json::Map::deserialize(deserializer)?;
    if change.get("actions").is_none_or(do_nothing) {
        change.retain(|key, _| key == "actions" || key == "importing");
    }
    Ok(change.into())
}

pub(super) fn do_nothing(actions: &Json) -> bool {
    actions.as_array().into_iter().flatten().all(|action| action == "no-op" || action == "read")
}
