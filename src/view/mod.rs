//! How things are presented wherever they appear: the JSON forms and the words that the front doors share.

pub mod access;
pub mod blueprints;
pub mod deployments;
pub mod drift;
pub mod events;
pub mod executions;
pub mod graph;
pub mod history;
pub mod line_diff;
pub mod nodes;
pub mod plan;
mod reading;
mod row;
pub mod schedules;
pub mod secrets;
mod text;
pub mod workflows;

use serde_json::Value as Json;

use crate::model::TENANT;
pub use crate::model::time_text as time;
pub use reading::{read_pair, read_time};
pub use row::{Part, Row};
pub use text::{age, cell, compare, printable, verdict};

/// Of what was given none, or cannot have one.
pub const USUAL_VISIBILITY: &str = "tenant";

/// Adds the keys that `cfy` shows on everything.
pub fn owned(mut object: Json, visibility: &str, created_by: &str) -> Json {
    object["visibility"] = visibility.into();
    object["tenant_name"] = TENANT.into();
    object["created_by"] = created_by.into();
    object
}

pub fn extended(mut object: Json, more: Json) -> Json {
    if let (Some(object), Json::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

/// As `cfy` shows labels.
fn labels_text(labels: &[(String, String)]) -> String {
    labels.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(",")
}
