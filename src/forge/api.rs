//! Requests to a git host's JSON API, with its pages and its limits on the rate.

use std::time::Duration;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, LINK, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::model::{Error, ErrorKind, Result, one_line};
use crate::source::{causes, client_with, retry_kind};

const TIMEOUT: Duration = Duration::from_secs(20);
const MOST_PAGES: usize = 200;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct Api {
    client: Client,
    url: String,
    token: String,
}

impl Api {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        Ok(Self {
            client: client_with(|own| own.timeout(TIMEOUT))?,
            url: url.to_owned(),
            token: token.trim().to_owned(),
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.exchange(Method::GET, path, None).map(|(answer, _)| answer)
    }

    pub fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: &Json) -> Result<T> {
        self.exchange(method, path, Some(body)).map(|(answer, _)| answer)
    }

    /// Reads page after page, up to the first item that is not `wanted`. `path` has a query already.
    pub fn list<T: DeserializeOwned>(&self, path: &str, wanted: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=MOST_PAGES {
            let (items, headers): (Vec<T>, _) =
                self.exchange(Method::GET, &format!("{path}&page={page}"), None)?;
            let (count, before) = (items.len(), all.len());
            all.extend(items.into_iter().take_while(&wanted));
            let has_next = headers
                .get_all(LINK)
                .iter()
                .flat_map(|line| line.to_str())
                .any(|line| line.contains("rel=\"next\""));
            if !has_next || all.len() - before < count {
                return Ok(all);
            }
        }
        Err(Error::new(format!("the git host lists more than {MOST_PAGES} pages for {path}")))
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Json>,
    ) -> Result<(T, HeaderMap)> {
        let what = format!("{method} {}{}", self.url, path.split('?').next().unwrap_or_default());
        let request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        let request = request.header(ACCEPT, "application/json").header(CONTENT_TYPE, "application/json");
        let request = body.into_iter().fold(request, |request, body| request.body(body.to_string()));
        let reply =
            request.send().and_then(|reply| Ok((reply.status(), reply.headers().clone(), reply.bytes()?)));
        let (status, headers, content) = reply.map_err(|cause| {
            Error::new(format!("{what} has no answer: {}", causes(&cause.without_url())))
                .kind(ErrorKind::Transient)
        })?;
        if !status.is_success() {
            let said: Json = serde_json::from_slice(&content).unwrap_or_default();
            let said =
                said["message"].as_str().map(|text| format!(": {}", one_line(text))).unwrap_or_default();
            return Err(refusal(
                Error::new(format!("{what} is answered with {status}{said}")),
                status,
                &headers,
            ));
        }
        let answer = serde_json::from_slice(&content).map_err(|cause| {
            Error::new(format!("the answer to {what} cannot be read: {cause}"))
                .kind(ErrorKind::Transient)
                .help("check the trigger's forge and repository")
        });
        Ok((answer?, headers))
    }
}

fn refusal(error: Error, status: StatusCode, headers: &HeaderMap) -> Error {
    let number = |name: &str| {
        let text = headers.get(format!("x-{name}")).or(headers.get(name))?;
        text.to_str().ok()?.parse::<i64>().ok()
    };
    let reset = number("ratelimit-reset").filter(|_| number("ratelimit-remaining") == Some(0));
    match status.as_u16() {
        403 | 429 | 503 if headers.contains_key(RETRY_AFTER) => error.kind(retry_kind(headers)),
        403 | 429 if let Some(reset) = reset => {
            let seconds = reset.saturating_sub(Timestamp::now().as_second()).max(1).unsigned_abs();
            error.kind(ErrorKind::RetryAsked { after_millis: Some(seconds.saturating_mul(1000)) })
        }
        401 | 403 => {
            error.kind(ErrorKind::Denied).help("check the token in the trigger's secret, and its rights")
        }
        404 | 410 => error.kind(ErrorKind::NotFound),
        300..400 => error.kind(ErrorKind::Denied).help("if the repository has moved, make the trigger anew"),
        400 | 413 | 422 => error,
        _ => error.kind(ErrorKind::Transient),
    }
}

/// Makes a name one segment of a path.
pub fn segment(name: &str) -> String {
    utf8_percent_encode(name, RESERVED).to_string()
}
