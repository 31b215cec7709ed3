//! How a call travels to a server, which must be of the same version.
//!
//! A command posts its request to `/cli/NAME`, under an id of its own making. The reply is a line of JSON for each
//! message so far. Until the answer is among them, the command asks `/cli/requests/ID` for those that it has not had.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Progress;
use crate::model::{Error, Result, Role, from_deep_json};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const MEDIA_TYPE: &str = "application/jsonl";
/// The `error_code` for a request that a server does not know, and that an earlier one may have begun.
pub const FORGOTTEN: &str = "forgotten_request_error";

/// What a server says of itself and of the caller's token.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Greeting {
    pub version: String,
    /// This changes whenever the server starts.
    pub process: String,
    pub token_name: String,
    #[schemars(with = "String")]
    pub role: Role,
}

/// The parameters of a call.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["id", "version"]))]
pub struct Envelope {
    pub id: String,
    pub version: String,
    pub show_secrets: bool,
    pub stop: bool,
    /// If the request is being sent again, this is the `process` of the greeting.
    pub sent_to: Option<String>,
}

/// The parameters with which a command asks for more messages.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Poll {
    /// The number of messages that have arrived.
    pub from: usize,
    pub stop: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Message<A> {
    Progress(Progress),
    Answer(Result<A>),
}

impl<A: Serialize> Message<A> {
    pub fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).unwrap_or_else(|cause| {
            let failure = Message::<()>::Answer(Err(Error::new(format!("cannot write the reply: {cause}"))));
            serde_json::to_vec(&failure).unwrap_or_default()
        });
        line.push(b'\n');
        line
    }
}

pub(super) fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    from_deep_json(json).map_err(|cause| {
        Error::new(format!("the command and the server do not understand each other: {cause}"))
            .help("use the same build of kedge on both")
    })
}

pub fn check_versions(of_command: &str, of_server: &str) -> Result<()> {
    if of_command == of_server {
        return Ok(());
    }
    Err(Error::new(format!("this is kedge {of_command}, and the server is kedge {of_server}"))
        .help(format!("the two must have the same version: install {of_server} here, or upgrade the server")))
}
