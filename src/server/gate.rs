//! Who is calling, and whether they may.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Server;
use super::call::{last, pairs};
use super::reply::{Answer, Failure};
use super::route::{Access, Door, Route};
use crate::model::{BlobId, TENANT};
use crate::store::Token;

pub const LOGIN_COOKIE: &str = "kedge_login";
/// The field that every form of the console posts.
pub const CSRF_FIELD: &str = "csrf";

/// Runs before the body is read. None on a route that needs no token.
pub fn admit(server: &Server, route: &Route, peer: IpAddr, headers: &HeaderMap) -> Answer<Option<Token>> {
    let Access::AtLeast(needed) = route.access else { return Ok(None) };
    let token = match route.door {
        Door::Api => {
            let (name, value) = credentials(headers).ok_or_else(|| {
                Failure::unauthorized(
                    "this needs a token, as Basic auth, as a bearer or in `Authentication-Token`",
                )
            })?;
            check_token(server, peer, name.as_deref(), &value)?
        }
        Door::Console => {
            let token = cookie(headers, LOGIN_COOKIE).map(|login| server.manager.token_of_login(login));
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

/// Counts as a login. With `name`, the token must have that name.
pub fn check_token(server: &Server, peer: IpAddr, name: Option<&str>, value: &str) -> Answer<Token> {
    let token = server.manager.valid_token(value)?.filter(|token| name.is_none_or(|name| name == token.name));
    judge(server, peer, token.as_ref().map(|token| token.name.as_str()))?;
    token.ok_or_else(|| Failure::unauthorized("the token is wrong, has expired or has been revoked"))
}

/// Notes an attempt, which has proved to be `proven`'s or has failed. Refuses either while the address is locked out.
pub fn judge(server: &Server, peer: IpAddr, proven: Option<&str>) -> Answer<()> {
    if server.throttle.lets_through(peer, proven) {
        return Ok(());
    }
    let message = "too many logins from this address have failed: try again in a minute";
    Err(Failure::new(StatusCode::TOO_MANY_REQUESTS, "too_many_requests_error", message))
}

/// What the forms of a login's pages must carry. Another site can neither read nor work it out.
pub fn csrf_token(login: &str) -> String {
    BlobId::of(format!("csrf {login}").as_bytes()).0
}

/// For a form that is posted to the console. The login form has no token yet, so it relies on the browser's word.
pub fn check_form(route: &Route, headers: &HeaderMap, body: &[u8]) -> Answer<()> {
    let is_foreign =
        headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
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
