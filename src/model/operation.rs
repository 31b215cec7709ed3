//! An operation is a function from a request to an outcome.
//!
//! Both are plain data, and all else that an operation needs goes through `Host`. So the code that
//! runs one cannot tell whether the store is in this process or across a network.

use serde::{Deserialize, Serialize};

use super::{BlobId, DeploymentKey, Error, Level, Map, Result, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub purpose: Purpose,
    pub execution_id: String,
    pub deployment: DeploymentKey,
    pub instance_id: String,
    pub implementation: String,
    /// The node's properties, evaluated just now. One that could not be is unknown.
    pub properties: Map,
    /// Why not. It fails only an operation that needs the properties: a destroy does not.
    pub unresolved: Option<Error>,
    /// The properties of the node at the other end, for a relationship's operation.
    pub peer_properties: Option<Map>,
    pub inputs: Map,
    /// The archive of the blueprint's files.
    pub blueprint: BlobId,
    /// The latest engine state of the instance.
    pub state: Option<BlobId>,
    /// What the plugin last noted about the instance. Only the plugin reads it.
    pub record: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Before any node is touched: fetch and check what can be known already, and change nothing.
    /// Values that come from other nodes are unknown.
    Prepare,
    Run,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// Stored over the instance's runtime properties, key by key, whether or not `result` is an error.
    pub runtime_properties: Map,
    pub result: Result<()>,
}

/// Something that must outlast a crash of the operation.
pub enum Checkpoint<'a> {
    State(StateVersion<'a>),
    Record(&'a serde_json::Value),
}

pub struct StateVersion<'a> {
    pub content: &'a [u8],
    pub lineage: &'a str,
    pub serial: u64,
    /// Managed resource instances.
    pub resources: usize,
}

pub trait Host: Sync {
    fn log(&self, level: Level, message: &str);

    /// Keeps the secrets in `value` out of this operation's events and errors. The host
    /// knows those of the request already.
    fn conceal(&self, value: &Value);

    /// Returns once it is on disk.
    fn checkpoint(&self, checkpoint: Checkpoint<'_>) -> Result<()>;

    fn read_blob(&self, id: &BlobId) -> Result<Vec<u8>>;

    fn write_blob(&self, content: &[u8]) -> Result<BlobId>;

    fn stop_requested(&self) -> bool;
}
