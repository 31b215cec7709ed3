//! Every request and answer as a struct. The REST API and `--json` share them, and OpenAPI is derived from them.
//!
//! An answer is made with the `Reveal` of whoever gets it, and so holds nothing that they may not see.
//! The first field of one that is listed is the one that a search looks in.

pub mod access;
pub mod blueprints;
pub mod deployments;
pub mod drift;
pub mod events;
pub mod executions;
pub mod history;
pub mod labels;
pub mod lists;
pub mod nodes;
pub mod plans;
pub mod plugins;
mod row;
pub mod schedules;
pub mod secrets;
pub mod server;
pub mod updates;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use crate::model::{Reveal, TENANT, public_text, time_text};
pub use row::{Part, Row, ToRow};

/// The visibility of what was given none, or cannot have one.
pub const USUAL_VISIBILITY: &str = "tenant";

/// A JSON object whose keys are the user's, such as inputs.
pub type Object = serde_json::Map<String, Json>;

/// A time in UTC, to the millisecond.
#[derive(Clone, Copy, JsonSchema)]
pub struct Time(#[schemars(with = "String")] pub Timestamp);

/// The keys that `cfy` shows on everything.
#[derive(Serialize, JsonSchema)]
pub struct Owner {
    pub visibility: String,
    pub tenant_name: &'static str,
    pub created_by: String,
}

/// One value of a label.
#[derive(Serialize, JsonSchema)]
pub struct Label {
    pub key: String,
    pub value: String,
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        time_text(self.0).serialize(serializer)
    }
}

impl Owner {
    pub fn new(visibility: &str, created_by: &str) -> Self {
        Self { visibility: visibility.to_owned(), tenant_name: TENANT, created_by: created_by.to_owned() }
    }
}

impl Label {
    /// Labels as the REST API lists them.
    pub fn list(labels: &[(String, String)]) -> Vec<Self> {
        labels.iter().cloned().map(|(key, value)| Self { key, value }).collect()
    }
}

/// Labels as `cfy` shows them in a table.
pub fn labels_text(labels: &[(String, String)]) -> String {
    labels.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(",")
}

/// As much of an error or a log message as may be shown.
pub fn readable(text: &str, reveal: Reveal) -> String {
    if reveal == Reveal::Public { public_text(text) } else { text.to_owned() }
}

/// No answer has a map with keys other than text, which is all that could make this fail.
pub fn to_json(answer: &impl Serialize) -> Json {
    serde_json::to_value(answer).unwrap_or_default()
}

/// The name that a variant of an enum is stored under.
fn word(variant: impl Serialize) -> String {
    to_json(&variant).as_str().unwrap_or_default().to_owned()
}
