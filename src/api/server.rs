//! What the server says of itself, and of a request that has failed.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

/// Why a request has failed.
#[derive(Serialize, JsonSchema)]
pub struct Failure {
    pub message: String,
    pub error_code: &'static str,
    pub server_traceback: Option<String>,
}

/// kedge's version.
#[derive(Serialize, JsonSchema)]
pub struct Version {
    pub version: &'static str,
    pub edition: &'static str,
}

/// The status of the server, or of one of its parts.
#[derive(Serialize, JsonSchema)]
pub struct Status {
    pub status: &'static str,
}

/// Whether the server works.
#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub status: &'static str,
    pub services: IndexMap<&'static str, Status>,
}

/// This server, as the only manager that `cfy` finds.
#[derive(Serialize, JsonSchema)]
pub struct ManagerHost {
    pub hostname: &'static str,
    pub private_ip: &'static str,
    pub version: &'static str,
}

/// This server, in the place of a broker or a database node.
#[derive(Serialize, JsonSchema)]
pub struct ServiceHost {
    pub name: &'static str,
    pub host: &'static str,
}
