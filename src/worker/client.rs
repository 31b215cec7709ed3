//! A worker's requests to the server.

use std::path::Path;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Certificate, Method, StatusCode};
use url::Url;

use crate::model::remote::API_PREFIX;
use crate::model::{Context, Error, ErrorKind, Result};
use crate::source::{causes, client_with};

/// For what the server answers at once, or after a wait of its own of a few seconds.
const SHORT: Duration = Duration::from_secs(20);
/// For what may be as large as a state.
const LONG: Duration = Duration::from_secs(1800);
const SMALL: usize = 1 << 16;

/// The HTTP client through which a worker calls its server.
pub struct ServerClient {
    client: Client,
    pub url: Url,
    token: String,
}

impl ServerClient {
    pub fn new(server: &str, token: String, ca_cert: Option<&Path>) -> Result<Self> {
        let url = Url::parse(server)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
        let url = url.ok_or_else(|| {
            Error::new("`--server` must be the server's URL, such as https://kedge.example.com:8680")
        })?;
        let trusted = ca_cert.map(|path| {
            let reading = || format!("cannot read a certificate from {}", path.display());
            let found =
                Certificate::from_pem_bundle(&std::fs::read(path).context(reading)?).context(reading)?;
            if found.is_empty() { Err(Error::new(reading()).help("give a PEM file")) } else { Ok(found) }
        });
        let client = match trusted.transpose()? {
            Some(trusted) => client_with(|builder| builder.tls_certs_only(trusted)),
            None => client_with(|builder| builder),
        };
        Ok(Self { client: client?, url, token })
    }

    pub fn is_exposed(&self) -> bool {
        let is_loopback = match self.url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(url::Host::Domain("localhost")),
        };
        self.url.scheme() == "http" && !is_loopback
    }

    /// None if the server has no answer yet. The error is `Transient` if trying again may help.
    pub fn send(&self, method: Method, path: &str, body: &[u8]) -> Result<Option<Vec<u8>>> {
        let url = format!("{}{API_PREFIX}/worker/{path}", self.url.as_str().trim_end_matches('/'));
        let limit = if body.len() > SMALL || path.contains("/blobs") { LONG } else { SHORT };
        let request =
            self.client.request(method, url).bearer_auth(&self.token).timeout(limit).body(body.to_vec());
        let (status, content) =
            request.send().and_then(|reply| Ok((reply.status(), reply.bytes()?))).map_err(|cause| {
                Error::new(format!("cannot reach the server at {}: {}", self.url, causes(&cause)))
                    .kind(ErrorKind::Transient)
            })?;
        if status.is_success() {
            return Ok((status != StatusCode::ACCEPTED).then(|| content.into()));
        }
        let said: serde_json::Value = serde_json::from_slice(&content).unwrap_or_default();
        // What does not come from kedge comes from a proxy, and says nothing of the operation.
        let kind = match status {
            StatusCode::NOT_FOUND if said["error_code"].is_string() => ErrorKind::NotFound,
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE if said["error_code"].is_string() => {
                ErrorKind::Failed
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ErrorKind::Denied,
            _ => ErrorKind::Transient,
        };
        let said = said["message"].as_str().map_or_else(|| status.to_string(), str::to_owned);
        Err(Error::new(format!("the server at {} says: {said}", self.url)).kind(kind))
    }
}

/// An operation does not end over a token that has been revoked: what it has must wait for a new one.
pub fn is_worth_repeating(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Transient | ErrorKind::Denied)
}
