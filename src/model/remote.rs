//! What a worker and the server tell each other. A ticket names one attempt at one operation.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Context, Level, Map, Request, Result, SecretEdit, Secrets, StateClaim, Value, from_deep_json};

/// What the path of every route of the REST API starts with.
pub const API_PREFIX: &str = "/api/v3.1";

/// What a worker tells the server about itself, once a second.
#[derive(Clone, Serialize, Deserialize)]
pub struct Heartbeat {
    /// The id stays the same for as long as the worker's home lasts.
    pub id: String,
    pub version: String,
    pub host: String,
    pub tags: Vec<String>,
    pub capacity: usize,
    /// This says why the worker takes no new operation, if it does not.
    pub pause: Option<String>,
    pub tickets: Vec<String>,
}

/// The answer to a heartbeat: each ticket that is to stop, with its patience in milliseconds.
pub type Stops = BTreeMap<String, u64>;

/// What a worker receives when it claims an operation.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub request: Request,
    /// This is the operation's own time limit, which holds even while the server is out of reach.
    pub time_limit_millis: Option<u64>,
    pub stop_wait_millis: u64,
    pub heartbeat_millis: u64,
    /// The number of the worker's next message.
    pub next_message: u32,
}

/// What a worker sends to the server while it runs an operation.
#[derive(Default, Serialize, Deserialize)]
pub struct Message {
    /// These lines were logged before the call.
    pub logs: Vec<(Level, String)>,
    /// These are all the secrets that the operation has met so far. They are sent with a call that stores what may hold
    /// them.
    pub secrets: Option<Secrets>,
    pub call: Option<HostCall>,
}

/// A method of `Host`, with its arguments.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostCall {
    /// The state file is the message's attachment.
    State {
        lineage: String,
        serial: u64,
        resources: usize,
        interim: bool,
    },
    Applied,
    Record(serde_json::Value),
    Resources(usize),
    Claim(Option<StateClaim>),
    Evaluate(Value),
    ReadSecret(String),
    WriteSecret(String, String),
    DeleteSecret(String),
    OthersWithSecret(String),
    ListSecrets,
    EditSecret(SecretEdit),
    Instance(String),
    NodeProperties(String),
    RuntimeProperties(String),
    EditRuntimeProperties {
        instance_id: String,
        before: Map,
        after: Map,
    },
}

/// A line of JSON, and then the attachment as it is.
pub fn frame(head: &impl Serialize, attachment: &[u8]) -> Result<Vec<u8>> {
    let mut frame = serde_json::to_vec(head).context(|| "cannot write a message")?;
    frame.push(b'\n');
    frame.extend_from_slice(attachment);
    Ok(frame)
}

pub fn unframe<T: DeserializeOwned>(frame: &[u8]) -> Result<(T, &[u8])> {
    let mut parts = frame.splitn(2, |byte| *byte == b'\n');
    let head = from_deep_json(parts.next().unwrap_or_default())
        .context(|| "cannot read a message between a worker and the server")?;
    Ok((head, parts.next().unwrap_or_default()))
}
