//! A client of a `kedge serve`, with a token of its own.

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value as Json;

use super::serve::Serve;
use super::{Shell, wait_until};

pub struct Api {
    client: Client,
    pub url: String,
    /// Sent as a bearer, unless it is empty.
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

/// One that follows no redirect and uses no proxy.
pub fn client() -> ClientBuilder {
    #[expect(deprecated, reason = "it is the provider that kedge is built with")]
    rustls::crypto::ring::default_provider().install_default().ok();
    Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([])
}

impl Api {
    /// Makes a token that is named after its role.
    pub fn with_role(shell: &Shell, server: &Serve, role: &str) -> Self {
        let token = shell.json(&format!("kedge tokens create {role} --role {role}"));
        Self::with_token(server, token["value"].as_str().unwrap())
    }

    pub fn with_token(server: &Serve, token: &str) -> Self {
        Self { client: client().build().unwrap(), url: server.url(), token: token.to_owned() }
    }

    /// `line` is `METHOD PATH`. A path with no leading slash is under `/api/v3.1/`.
    pub fn request(&self, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        let prefix = if path.starts_with('/') { "" } else { "/api/v3.1/" };
        let request = self.client.request(method.parse().unwrap(), format!("{}{prefix}{path}", self.url));
        if self.token.is_empty() { request } else { request.bearer_auth(&self.token) }
    }

    pub fn call(&self, line: &str) -> Reply {
        Reply::to(self.request(line))
    }

    pub fn send(&self, line: &str, body: Json) -> Reply {
        Reply::to(self.request(line).header("content-type", "application/json").body(body.to_string()))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Json {
        self.call(&format!("GET {path}")).is(200).json()
    }

    /// Starts an execution, and returns it once it has ended.
    #[track_caller]
    pub fn run(&self, line: &str, body: Json) -> Json {
        let path = format!("executions/{}", self.send(line, body).is(201).json()["id"].as_str().unwrap());
        wait_until("the execution has ended", || !self.get(&path)["ended_at"].is_null());
        self.get(&path)
    }
}

impl Reply {
    pub fn to(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().unwrap(),
        }
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "expected {text:?} in: {}", self.text);
        self
    }

    #[track_caller]
    pub fn lacks(self, text: &str) -> Self {
        assert!(!self.text.contains(text), "did not expect {text:?} in: {}", self.text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {}", self.text))
    }
}
