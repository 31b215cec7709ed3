//! What a script can learn about where and why it runs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Value;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptContext {
    /// Its path, URL or text. None if the inputs name it.
    pub script: Option<String>,
    /// In full: `INTERFACE.OPERATION`.
    pub operation: String,
    /// Source and target instance, for a relationship's operation.
    pub between: Option<(String, String)>,
    pub retry_number: i64,
    pub max_retries: i64,
    pub workflow_id: String,
    pub blueprint_id: String,
    /// Of the deployment, as is `creator`.
    pub display_name: String,
    pub creator: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstanceFacts {
    pub index: usize,
    pub node_id: String,
    pub type_hierarchy: Vec<String>,
    /// That its node has.
    pub number_of_instances: usize,
    pub links: Vec<LinkFacts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinkFacts {
    pub type_hierarchy: Vec<String>,
    /// An instance.
    pub target_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretFacts {
    pub key: String,
    pub hidden: bool,
    pub visibility: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// What is left out stays as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretEdit {
    pub key: String,
    pub value: Option<Value>,
    pub hidden: Option<bool>,
    pub visibility: Option<String>,
    pub may_replace: bool,
}
