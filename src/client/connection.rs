//! Requests to a server, with a token. Commands and workers both make them.

use std::path::Path;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Certificate, Method, StatusCode};
use url::Url;

use crate::model::remote::API_PREFIX;
use crate::model::{Context, Error, ErrorKind, Result};
use crate::source::{causes, client_with};

pub struct Connection {
    client: Client,
    pub url: Url,
    token: String,
}

/// What has come back, from the server or from a proxy in front of it.
pub struct Reply {
    pub status: StatusCode,
    pub content: Vec<u8>,
}

/// Why a request has failed, in the server's own words.
#[derive(serde::Deserialize)]
pub struct Refusal {
    pub message: String,
    pub error_code: String,
}

/// A request that has got no whole reply.
pub struct Unanswered {
    pub error: Error,
    /// Whether it has failed before anything was sent.
    pub is_unsent: bool,
}

impl Connection {
    /// `origin` says where the URL was given. With `ca_cert`, only the certificates in that file are trusted.
    pub fn new(origin: &str, server: &str, token: &str, ca_cert: Option<&Path>) -> Result<Self> {
        let url = read_url(origin, server)?;
        if !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::new("the token holds a space, or a character that no token has")
                .help("give the value that `kedge tokens create` has printed, and nothing else"));
        }
        let trusted = ca_cert.map(|path| {
            let reading = || format!("cannot read a certificate from {}", path.display());
            let found =
                Certificate::from_pem_bundle(&std::fs::read(path).context(reading)?).context(reading)?;
            if found.is_empty() { Err(Error::new(reading()).help("give a PEM file")) } else { Ok(found) }
        });
        let client = match trusted.transpose()? {
            Some(trusted) => client_with(|builder| builder.tls_certs_only(trusted)),
            // Reading the system's certificates takes longer than most calls do.
            None if url.scheme() == "http" && is_loopback(&url) => {
                client_with(|builder| builder.tls_certs_only([]))
            }
            None => client_with(|builder| builder),
        };
        Ok(Self { client: client?, url, token: token.trim().to_owned() })
    }

    pub fn is_exposed(&self) -> bool {
        self.url.scheme() == "http" && !is_loopback(&self.url)
    }

    /// `path` comes after the API's prefix.
    pub fn send(
        &self,
        method: Method,
        path: &str,
        body: &[u8],
        limit: Duration,
    ) -> Result<Reply, Unanswered> {
        let url = format!("{}{API_PREFIX}{path}", self.url.as_str().trim_end_matches('/'));
        let request =
            self.client.request(method, url).bearer_auth(&self.token).timeout(limit).body(body.to_vec());
        let reply = request
            .send()
            .and_then(|reply| Ok(Reply { status: reply.status(), content: reply.bytes()?.into() }));
        reply.map_err(|cause| Unanswered {
            is_unsent: cause.is_connect(),
            error: Error::new(format!(
                "cannot reach the server at {}: {}",
                self.url,
                causes(&cause.without_url())
            ))
            .kind(ErrorKind::Transient),
        })
    }
}

impl Reply {
    /// Returns None for what does not come from kedge.
    pub fn refusal(&self) -> Option<Refusal> {
        serde_json::from_slice(&self.content).ok()
    }
}

pub(super) fn read_url(origin: &str, text: &str) -> Result<Url> {
    let is_plain = |url: &Url| url.password().is_none() && url.query().is_none() && url.fragment().is_none();
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url)).ok_or_else(
        || Error::new(format!("{origin} must be the server's URL, such as https://kedge.example.com:8680")),
    )
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(url::Host::Domain("localhost")),
    }
}
