//! Questions about a whole state file, answered without two trees of it in memory.

use serde::Deserialize;
use serde_json::Value as Json;

use crate::model::{BlobId, from_deep_json};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub lineage: String,
    pub serial: u64,
}

impl Identity {
    pub fn of(state: &[u8]) -> Option<Self> {
        from_deep_json(state).ok()
    }
}

/// Whether `content` is a state in the format of Terraform 0.12 and later.
pub fn is_state(content: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct State {
        version: u8,
        lineage: String,
        #[serde(rename = "serial")]
        _serial: u64,
        #[serde(default, rename = "outputs")]
        _outputs: serde_json::Map<String, Json>,
        resources: Vec<IsResource>,
    }

    #[derive(Deserialize)]
    #[serde(from = "Json")]
    struct IsResource(bool);

    impl From<Json> for IsResource {
        fn from(resource: Json) -> Self {
            let is_named = ["mode", "type", "name"].iter().all(|key| resource[key].is_string());
            Self(
                is_named
                    && resource["instances"].as_array().is_some_and(|all| all.iter().all(Json::is_object)),
            )
        }
    }

    from_deep_json(content).is_ok_and(|State { version, lineage, resources, .. }| {
        version == 4 && !lineage.is_empty() && resources.iter().all(|resource| resource.0)
    })
}

/// Whether `part` of each is the same, whatever their layout and the order of their keys.
pub fn are_alike(states: [&[u8]; 2], part: fn(&mut Json) -> Json) -> bool {
    let canonical = |state| {
        let mut part = part(&mut from_deep_json(state).ok()?);
        part.sort_all_objects();
        Some(BlobId::of(part.to_string().as_bytes()))
    };
    states[0] == states[1] || canonical(states[0]).is_some_and(|first| Some(first) == canonical(states[1]))
}
