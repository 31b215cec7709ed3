//! The resources as the last apply left them. A refresh does not move this, so drift stays visible after one.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::inventory::{address_in_state, with_deposed};
use super::properties::marked_resource;
use crate::model::{Context, Result, Reveal, Secrets, Value, from_deep_json};

/// By address.
pub struct Baseline(HashMap<String, Recorded>);

pub struct Recorded {
    resource_type: String,
    pub attributes: Value,
    /// All that it depends on, however indirectly, by address without keys.
    pub dependencies: Vec<String>,
}

#[derive(Deserialize)]
struct State {
    #[serde(default)]
    resources: Vec<Instances>,
}

/// Of one resource, which is converted as it is read.
#[derive(Deserialize)]
#[serde(from = "serde_json::Map<String, Json>")]
struct Instances(Vec<(String, Recorded)>);

impl From<serde_json::Map<String, Json>> for Instances {
    fn from(mut resource: serde_json::Map<String, Json>) -> Self {
        let instances = resource.remove("instances").unwrap_or_default();
        let resource = Json::Object(resource);
        let mut whole = resource.clone();
        whole["instances"] = instances;
        let record = |instance: &Value| {
            let key = instance.get("index_key").map(|key| key.to_json(Reveal::Yes)).unwrap_or_default();
            let deposed = instance.get("deposed").and_then(Value::as_str);
            let attributes = instance.get("attributes").cloned().unwrap_or_default();
            let dependencies = instance.get("dependencies").into_iter().flat_map(Value::children);
            let dependencies = dependencies.filter_map(Value::as_str).map(str::to_owned).collect();
            let resource_type = resource["type"].as_str().unwrap_or_default().to_owned();
            (
                with_deposed(address_in_state(&resource, &key), deposed),
                Recorded { resource_type, attributes, dependencies },
            )
        };
        Self(
            marked_resource(whole)
                .get("instances")
                .into_iter()
                .flat_map(Value::children)
                .map(record)
                .collect(),
        )
    }
}

impl Baseline {
    /// `secrets` learns what the state calls sensitive.
    pub fn read(state: &[u8], secrets: &mut Secrets) -> Result<Self> {
        let state: State = from_deep_json(state).context(|| "cannot read the state")?;
        let mut recorded = HashMap::new();
        for (address, mut instance) in state.resources.into_iter().flat_map(|instances| instances.0) {
            secrets.attributes.mark(&instance.resource_type, &mut instance.attributes);
            secrets.learn(&instance.attributes.secret_parts().into());
            recorded.insert(address, instance);
        }
        for Recorded { attributes, .. } in recorded.values_mut() {
            attributes.children_mut().for_each(|attribute| secrets.mark(attribute));
        }
        Ok(Self(recorded))
    }

    /// As `later` has them, but only at these addresses.
    pub fn updated_by(mut self, later: Self, addresses: &[String]) -> Self {
        let is_meant =
            |address: &String| addresses.iter().any(|meant| address.split(" (deposed").next() == Some(meant));
        self.0.retain(|address, _| !is_meant(address));
        self.0.extend(later.0.into_iter().filter(|(address, _)| is_meant(address)));
        self
    }

    pub fn get(&self, address: &str) -> Option<&Recorded> {
        self.0.get(address)
    }
}
