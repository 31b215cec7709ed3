//! A worker's requests to the server.

use std::time::Duration;

use reqwest::{Method, StatusCode};

use crate::client::Connection;
use crate::model::{Error, ErrorKind, Result};

/// For what the server answers at once, or after a wait of its own of a few seconds.
const SHORT: Duration = Duration::from_secs(20);
/// For what may be as large as a state.
const LONG: Duration = Duration::from_secs(1800);
const SMALL: usize = 1 << 16;

/// The connection through which a worker calls its server.
pub struct ServerClient(pub Connection);

impl ServerClient {
    /// None if the server has no answer yet. The error is `Transient` if trying again may help.
    pub fn send(&self, method: Method, path: &str, body: &[u8]) -> Result<Option<Vec<u8>>> {
        let limit = if body.len() > SMALL || path.contains("/blobs") { LONG } else { SHORT };
        let reply = self.0.send(method, &format!("/worker/{path}"), body, limit).map_err(|own| own.error)?;
        if reply.status.is_success() {
            return Ok((reply.status != StatusCode::ACCEPTED).then_some(reply.content));
        }
        // What does not come from kedge comes from a proxy, and says nothing of the operation.
        let refusal = reply.refusal();
        let kind = match reply.status {
            StatusCode::NOT_FOUND if refusal.is_some() => ErrorKind::NotFound,
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE if refusal.is_some() => ErrorKind::Failed,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ErrorKind::Denied,
            _ => ErrorKind::Transient,
        };
        let said = refusal.map_or_else(|| reply.status.to_string(), |refusal| refusal.message);
        Err(Error::new(format!("the server at {} says: {said}", self.0.url)).kind(kind))
    }
}

/// An operation does not end over a token that has been revoked: what it has must wait for a new one.
pub fn is_worth_repeating(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Transient | ErrorKind::Denied)
}
