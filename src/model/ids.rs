//! How things are named.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Error, Result};

/// Cloudify's default tenant, and kedge's only one.
pub const TENANT: &str = "default_tenant";
const LONGEST_ID: usize = 255;

/// The SHA-256 of some content, in hex.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlobId(pub String);

impl BlobId {
    pub fn of(content: &[u8]) -> Self {
        Self(hex::encode(Sha256::digest(content)))
    }
}

/// The number by which the store knows a deployment. A deployment's id is free again once it is deleted. Its key never
/// is, so history cannot mix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DeploymentKey(pub i64);

/// Cloudify's form: the node's id and six random characters.
pub fn new_instance_id(node_id: &str) -> String {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let random = uuid::Uuid::new_v4();
    let suffix = random.as_bytes()[..6].iter().map(|byte| ALPHABET[*byte as usize % ALPHABET.len()] as char);
    format!("{node_id}_{}", suffix.collect::<String>())
}

/// Ids end up in URLs and shell commands, so they hold nothing that needs quoting.
pub fn check_id(kind: &str, id: &str) -> Result<()> {
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if plain && !id.is_empty() && id.len() <= LONGEST_ID && !id.starts_with(['-', '.']) {
        return Ok(());
    }
    Err(Error::new(format!("`{id}` cannot name a {kind}")).help(format!(
        "use up to {LONGEST_ID} letters, digits, `-`, `_` and `.`, and do not start with `-` or `.`"
    )))
}
