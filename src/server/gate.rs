//! Who is calling, and whether they may.

use std::net::IpAddr;
use std::time::Instant;

use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;

use super::Server;
use super::call::{last, pairs};
use super::reply::{Answer, Failure};
use super::route::{Access, Door, Route};
use super::throttle::MOST_FAILURES;
use crate::manager::Token;
use crate::model::{BlobId, TENANT};

pub const LOGIN_COOKIE: &str = "kedge_login";
/// The field that every form of the console posts.
pub const CSRF_FIELD: &str = "csrf";

/// Runs before the body is read. None on a route that needs no token.
pub fn admit(server: &Server, route: &Route, peer: IpAddr, headers: &HeaderMap) -> Answer<Option<Token>> {
    // The page that says so needs its assets.
    if route.door == Door::Console
        && !route.path.starts_with("/assets/")
        && is_behind_unknown_proxy(server, headers)
    {
        return Err(Failure::forbidden(
            "the console is behind a proxy, and does not know its address: start `kedge serve` with `--public-url URL`",
        ));
    }
    let Access::AtLeast(needed) = route.access else { return Ok(None) };
    let token = match route.door {
        Door::Api => {
            let (name, value) = credentials(headers).ok_or_else(|| {
                Failure::unauthorized(
                    "this needs a token, as Basic auth, as a bearer or in `Authentication-Token`",
                )
            })?;
            check_token(server, peer, headers, name.as_deref(), &value)?
        }
        Door::Console => {
            let token = cookie(headers, LOGIN_COOKIE).map(|login| server.manager.tokens().of_login(login));
            token.transpose()?.flatten().ok_or_else(|| Failure::unauthorized("log in first"))?
        }
    };
    if headers.get("tenant").is_some_and(|tenant| tenant != TENANT) {
        return Err(Failure::forbidden(format!("there is only the tenant `{TENANT}`")));
    }
    if !token.role.covers(needed) {
        let (name, role, needed) = (&token.name, token.role.name(), needed.name());
        return Err(Failure::forbidden(format!("this needs the role `{needed}`, and `{name}` has `{role}`")));
    }
    Ok(Some(token))
}

/// Its cookie would lack `Secure`, or its links the proxy's path.
fn is_behind_unknown_proxy(server: &Server, headers: &HeaderMap) -> bool {
    let says = |(name, word): (&str, &str)| {
        let mut lines = headers.get_all(name).iter().filter_map(|line| line.to_str().ok());
        lines.any(|line| line.to_ascii_lowercase().replace('"', "").contains(word))
    };
    let signs_of_tls = [("x-forwarded-proto", "https"), ("forwarded", "proto=https"), ("origin", "https://")];
    let has_prefix = headers.get("x-forwarded-prefix").is_some_and(|prefix| prefix.len() > 1);
    server.public_url.is_none() && (has_prefix || (!server.has_tls && signs_of_tls.into_iter().any(says)))
}

/// Counts as a login. With `name`, the token must have that name.
pub fn check_token(
    server: &Server,
    peer: IpAddr,
    headers: &HeaderMap,
    name: Option<&str>,
    value: &str,
) -> Answer<Token> {
    let why = match server.manager.tokens().with_value(value)? {
        None => "there is no such token".to_owned(),
        Some(token) if token.revoked_at.is_some() => format!("the token `{}` has been revoked", token.name),
        Some(token) if !token.is_valid_at(Timestamp::now()) => {
            format!("the token `{}` has expired", token.name)
        }
        Some(token) if name.is_some_and(|name| name != token.name) => {
            format!("the token `{}` came with another user name", token.name)
        }
        Some(token) => return Ok(token),
    };
    let refusal = Failure::unauthorized("the token is wrong, has expired or has been revoked");
    Err(failed_login(server, peer, headers, &why, refusal))
}

/// Logs `why`, and returns what to answer: `refusal`, unless the address has failed too often.
pub fn failed_login(
    server: &Server,
    peer: IpAddr,
    headers: &HeaderMap,
    why: &str,
    refusal: Failure,
) -> Failure {
    let count = server.throttle.count_failure(peer, Instant::now());
    if count <= MOST_FAILURES {
        // A proxy adds its client at the end. Anyone can send the header, so it only goes into the log.
        let last = headers.get_all("x-forwarded-for").iter().next_back().and_then(|line| line.to_str().ok());
        let client = last.and_then(|line| line.rsplit(',').next()?.trim().parse::<IpAddr>().ok());
        let client = client.map(|client| format!(" (forwarded for {client})")).unwrap_or_default();
        (server.log)(&format!("failed login from {peer}{client}: {why}"));
        return refusal;
    }
    if count == MOST_FAILURES + 1 {
        (server.log)(&format!("more failed logins from {peer}: the rest of this minute's are not logged"));
    }
    let message = format!("{}; too many logins from this address have failed in a minute", refusal.message);
    Failure::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests_error", message)
}

/// What the forms of a login's pages must carry. Another site can neither read nor work it out.
pub fn csrf_token(login: &str) -> String {
    BlobId::of(format!("csrf {login}").as_bytes()).0
}

/// For a form that is posted to the console. The login form has no token yet, so it relies on the browser's word.
pub fn check_form(server: &Server, route: &Route, headers: &HeaderMap, body: &[u8]) -> Answer<()> {
    let is_foreign =
        headers.get("sec-fetch-site").is_some_and(|machine| machine != "same-origin" && machine != "none")
            || has_foreign_origin(server, headers);
    let has_token = || {
        let (form, expected) = (pairs(body), cookie(headers, LOGIN_COOKIE).map(csrf_token));
        last(&form, CSRF_FIELD).zip(expected).is_some_and(|(given, expected)| is_same(given, &expected))
    };
    if is_foreign || (route.access != Access::Open && !has_token()) {
        return Err(Failure::forbidden(
            "the form is out of date, or comes from another site: reload the page",
        ));
    }
    Ok(())
}

/// A browser sends no `Sec-Fetch-Machine` over plain HTTP. A proxy may change `Host`, so only the public URL can tell.
fn has_foreign_origin(server: &Server, headers: &HeaderMap) -> bool {
    let Some((public, origin)) = server.public_url.as_ref().zip(headers.get(ORIGIN)) else { return false };
    let origin = origin.to_str().unwrap_or_default();
    let is_direct = origin.split_once("://").zip(headers.get(HOST)).is_some_and(|((_, from), to)| to == from);
    origin != public.origin() && !is_direct
}

/// Compares hashes, so that the time it takes tells nothing of the secret.
pub fn is_same(given: &str, secret: &str) -> bool {
    BlobId::of(given.as_bytes()) == BlobId::of(secret.as_bytes())
}

pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let cookies =
        headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    cookies
        .filter_map(|cookie| cookie.trim().split_once('='))
        .find(|(key, _)| *key == name)
        .map(|(_, value)| value)
}

/// The token's value, and with Basic auth its name.
fn credentials(headers: &HeaderMap) -> Option<(Option<String>, String)> {
    if let Some(value) = headers.get("authentication-token") {
        return Some((None, value.to_str().ok()?.to_owned()));
    }
    let (scheme, rest) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some((None, rest.trim().to_owned()));
    }
    let pair = BASE64_STANDARD.decode(rest.trim()).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"))?;
    let (name, value) = str::from_utf8(&pair).ok()?.split_once(':')?;
    Some((Some(name.to_owned()), value.to_owned()))
}
