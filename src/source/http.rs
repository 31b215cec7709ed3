//! Downloads one URL into a temporary file.
//!
//! Redirects are followed here rather than by the client, so that one rule holds on every hop:
//! a login goes only to the origin that it was given for.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::header::{self, HeaderMap};
use reqwest::{StatusCode, redirect};
use secrecy::ExposeSecret;
use url::Url;

use super::Watch;
use super::address::Address;
use super::route::Route;
use super::transfer::{self, CERTIFICATE_HELP, CONNECTION_HELP, Heartbeat};
use crate::model::{Context, Error, ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Applies to each read, so a large file may take as long as it needs.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;

pub enum Reply {
    Found(File),
    /// Not there, or not for us. Storage services answer 401 or 403 for a missing file too.
    Absent(Error),
}

impl Reply {
    pub fn required(self) -> Result<File> {
        match self {
            Self::Found(file) => Ok(file),
            Self::Absent(error) => Err(error),
        }
    }
}

pub fn client() -> Result<Client> {
    client_with(|builder| builder)
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with only a C compiler")]
pub fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn client_with(adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client> {
    // This fails only when a provider is installed already, which serves as well.
    cryptography().install_default().ok();
    let builder = Client::builder()
        .user_agent(concat!("kedge/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(STALL_TIMEOUT);
    adjust(builder).build().map_err(|error| {
        Error::new(format!("cannot set up HTTPS: {}", causes(&error)))
            .help("install the system's root certificates (the package `ca-certificates`)")
    })
}

/// The body, in a nameless file under `scratch`. One longer than `limit` bytes is an error.
pub fn download(
    client: Client,
    route: &Route,
    scratch: &Path,
    limit: u64,
    watch: &dyn Watch,
) -> Result<Reply> {
    let scratch = scratch.to_owned();
    transfer::run(route, watch, move |route, heartbeat| {
        let (response, answered_by) = follow_redirects(&client, route.address.clone(), route, heartbeat)?;
        let status = response.status();
        tracing::debug!("GET {route}: {status}");
        if status.is_success() {
            return save(response, &scratch, limit, heartbeat).map(Reply::Found);
        }
        let elsewhere = !answered_by.same_origin(&route.address);
        let error = if elsewhere {
            route.redact(Error::new(format!("it redirects to `{answered_by}`, which answered {status}")))
        } else {
            Error::new(format!("the server answered {status}"))
        };
        match status.as_u16() {
            _ if may_pass(status, response.headers()) => Err(unwelcome(error, status, response.headers())),
            401 | 403 if elsewhere => Ok(Reply::Absent(
                error.help("a login is not passed on to another server: give that server's URL instead"),
            )),
            401 | 403 => Ok(Reply::Absent(error.help(route.login_help()))),
            404 | 410 => Ok(Reply::Absent(error.kind(ErrorKind::NotFound).help("check the URL"))),
            _ => Err(error.help("check the URL")),
        }
    })
}

/// GitHub answers 403 to a client that is too quick, and tells that apart only by `Retry-After`.
pub fn may_pass(status: StatusCode, headers: &HeaderMap) -> bool {
    match status.as_u16() {
        403 => retry_after(headers).is_some(),
        code => matches!(code, 408 | 429 | 500..),
    }
}

/// Marks `error` for another attempt, if the answer says that the trouble may pass.
pub fn unwelcome(error: Error, status: StatusCode, headers: &HeaderMap) -> Error {
    if may_pass(status, headers) { error.kind(retry_kind(headers)).help("try again later") } else { error }
}

/// `RetryAsked` if the answer says how long to wait, and `Transient` if not.
pub fn retry_kind(headers: &HeaderMap) -> ErrorKind {
    retry_after(headers).map_or(ErrorKind::Transient, |wait| ErrorKind::RetryAsked {
        after_millis: Some(wait.as_millis().try_into().unwrap_or(u64::MAX)),
    })
}

/// A date is measured by the server's own clock, where the answer tells that.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let asked = text(header::RETRY_AFTER).filter(|asked| !asked.is_empty())?;
    if asked.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Duration::from_secs(asked.parse().unwrap_or(u64::MAX)));
    }
    let now = text(header::DATE).and_then(|date| httpdate::parse_http_date(date).ok());
    let wait = httpdate::parse_http_date(asked).ok()?.duration_since(now.unwrap_or_else(SystemTime::now));
    Some(wait.unwrap_or_default())
}

/// Returns the last answer, and who gave it.
pub fn follow_redirects(
    client: &Client,
    mut address: Address,
    route: &Route,
    heartbeat: &Heartbeat,
) -> Result<(Response, Address)> {
    for _ in 0..=MOST_REDIRECTS {
        let mut request = client.get(address.in_full());
        if let Some(login) = route.login.as_ref().filter(|_| address.same_origin(&route.address)) {
            request = match &login.token {
                Some(token) => request.bearer_auth(token.expose_secret()),
                None => request.basic_auth(&login.username, Some(login.password.expose_secret())),
            };
        }
        let response = request.send().map_err(|error| broken("no answer", &error.without_url()))?;
        if !heartbeat.beat() {
            return Err(Error::cancelled());
        }
        match response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection()) {
            Some(target) => {
                address = redirected(response.url(), &String::from_utf8_lossy(target.as_bytes()))?
            }
            None => return Ok((response, address)),
        }
    }
    Err(Error::new(format!("the server redirected more than {MOST_REDIRECTS} times"))
        .help("give the URL of the file itself"))
}

fn redirected(from: &Url, target: &str) -> Result<Address> {
    let to = from.join(target).context(|| "the server redirects to an invalid URL")?;
    if to.scheme() != "https" && to.scheme() != from.scheme() {
        return Err(Error::new(format!("the server redirects from {} to {}", from.scheme(), to.scheme()))
            .help("that is not followed; if you trust where it leads, give that location instead"));
    }
    Ok(Address::parse(to.as_str())?.0)
}

pub fn save(mut response: Response, scratch: &Path, limit: u64, heartbeat: &Heartbeat) -> Result<File> {
    let saving = || format!("cannot save the download in `{}`", scratch.display());
    let mut file = tempfile::tempfile_in(scratch).context(saving)?;
    let announced = response.content_length().unwrap_or(0);
    let mut received = 0;
    let mut buffer = vec![0; 64 * 1024];
    while heartbeat.beat() {
        if received.max(announced) > limit {
            return Err(too_large(limit));
        }
        let count = response.read(&mut buffer).map_err(|error| broken("the download broke off", &error))?;
        if count == 0 {
            file.rewind().context(saving)?;
            return Ok(file);
        }
        file.write_all(&buffer[..count]).context(saving)?;
        received += count as u64;
    }
    Err(Error::cancelled())
}

pub fn too_large(limit: u64) -> Error {
    Error::new(format!("it is larger than the limit of {} MB", limit / 1_000_000))
        .help("check that this is the right file")
}

pub(super) fn broken(what: &str, error: &dyn std::error::Error) -> Error {
    let causes = causes(error);
    if causes.contains("certificate") {
        return Error::new(format!("the server is not trusted: {causes}")).help(CERTIFICATE_HELP);
    }
    Error::new(format!("{what}: {causes}")).kind(ErrorKind::Transient).help(CONNECTION_HELP)
}

/// The outer layers say only that a request failed; the last two say why.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut chain: Vec<String> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    chain.dedup();
    chain[chain.len().saturating_sub(2)..].join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        let wait = |asked: &str| {
            let fields = [(header::RETRY_AFTER, asked), (header::DATE, "Sun, 06 Nov 1994 08:49:30 GMT")];
            let headers = fields.into_iter().map(|(name, value)| (name, value.parse().unwrap())).collect();
            retry_after(&headers).map(|wait| wait.as_secs())
        };
        assert_eq!(wait("12"), Some(12));
        assert_eq!(wait("Sun, 06 Nov 1994 08:49:37 GMT"), Some(7));
        assert_eq!(wait("Sunday, 06-Nov-94 08:49:37 GMT"), Some(7));
        assert_eq!(wait("Sat, 05 Nov 1994 08:49:37 GMT"), Some(0));
        assert_eq!(wait(&"9".repeat(30)), Some(u64::MAX));
        assert_eq!([wait("-1"), wait("soon"), wait("")], [None; 3]);
    }
}
