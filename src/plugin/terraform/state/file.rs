//! Questions about a whole state file, answered without two trees of it in memory.

use serde::Deserialize;
use serde_json::{Map, Value as Json};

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

/// Why `content` is no state in the format of Terraform 0.12 and later. What passes, every reader here can read.
pub fn objection_to_state(content: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "most fields are read only to check their types")]
    #[serde(expecting = "an object")]
    struct State {
        version: u8,
        lineage: String,
        serial: u64,
        #[serde(default)]
        outputs: Object,
        resources: Vec<Resource>,
        /// Without it, serde would take a list for the struct, and skip unknown keys' text unchecked.
        #[serde(flatten)]
        rest: Object,
    }

    #[derive(Deserialize)]
    #[expect(dead_code, reason = "the fields are read only to check their types")]
    #[serde(expecting = "an object")]
    struct Resource {
        mode: String,
        r#type: String,
        name: String,
        instances: Vec<Object>,
        #[serde(flatten)]
        rest: Object,
    }

    /// Read whole, and dropped.
    #[derive(Default, Deserialize)]
    #[serde(from = "Map<String, Json>")]
    struct Object;

    impl From<Map<String, Json>> for Object {
        fn from(_: Map<String, Json>) -> Self {
            Self
        }
    }

    match from_deep_json(content) {
        Err(error) => Some(error.to_string()),
        Ok(State { version, .. }) if version != 4 => Some(format!("its version is {version}, not 4")),
        Ok(State { lineage, .. }) => lineage.is_empty().then(|| "its lineage is empty".to_owned()),
    }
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
