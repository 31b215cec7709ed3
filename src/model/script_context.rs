//! What a script can learn about where and why it runs.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Value;

/// What a script can learn through `ctx` about the operation that runs it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScriptContext {
    /// This is the script's path, URL or text. It is `None` if the inputs name the script.
    pub script: Option<String>,
    /// This is the full name, `INTERFACE.OPERATION`.
    pub operation: String,
    /// For a relationship's operation, these are the source and the target instance.
    pub between: Option<(String, String)>,
    pub retry_number: i64,
    pub max_retries: i64,
    pub workflow_id: String,
    pub blueprint_id: String,
    /// This and `creator` describe the deployment.
    pub display_name: String,
    pub creator: String,
}

/// Whether the operation of this name is one that only looks.
pub fn is_a_check(operation: &str) -> bool {
    operation.ends_with(".check_drift") || operation.ends_with(".check_status")
}

/// What a script can learn about a node instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstanceFacts {
    pub index: usize,
    pub node_id: String,
    pub type_hierarchy: Vec<String>,
    /// This is the number of instances that its node has.
    pub number_of_instances: usize,
    pub links: Vec<LinkFacts>,
}

/// What a script can learn about one relationship of an instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinkFacts {
    pub type_hierarchy: Vec<String>,
    /// This is the id of an instance, and not of a node.
    pub target_id: String,
}

/// What a script can learn about a secret without reading its value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretFacts {
    pub key: String,
    pub hidden: bool,
    pub visibility: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// A script's request to create or change a secret. What is left out stays as it was.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretEdit {
    pub key: String,
    pub value: Option<Value>,
    pub hidden: Option<bool>,
    pub visibility: Option<String>,
    pub may_replace: bool,
}
