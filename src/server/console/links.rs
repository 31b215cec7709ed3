//! The console's own URLs, and going to one.

use axum::http::header::LOCATION;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// Each part is one segment, whatever it holds.
pub fn path(parts: &[&str]) -> String {
    parts.iter().map(|part| format!("/{}", utf8_percent_encode(part, RESERVED))).collect()
}

pub fn deployment(id: &str) -> String {
    path(&["deployments", id])
}

/// A page or an action of a deployment.
pub fn within(deployment_id: &str, part: &str) -> String {
    path(&["deployments", deployment_id, part])
}

pub fn execution(id: &str) -> String {
    path(&["executions", id])
}

pub fn plan(id: &str) -> String {
    path(&["plans", id])
}

/// Starts with `?`, and so is a link to the same page. Empty values are left out.
pub fn query<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    format!("?{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

/// The front page, unless `target` is a path here. A browser reads `\` as `/`, and drops tabs and line ends.
pub fn local(target: &str) -> &str {
    let is_plain = target.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    if is_plain && target.starts_with('/') && !target.starts_with("//") { target } else { "/" }
}

pub fn redirect(target: &str) -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::SEE_OTHER;
    let location = HeaderValue::from_str(local(target)).unwrap_or(HeaderValue::from_static("/"));
    response.headers_mut().insert(LOCATION, location);
    response
}
