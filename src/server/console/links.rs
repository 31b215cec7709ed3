//! The console's own URLs, and going to one. Each starts with the path of the public URL.

use std::sync::OnceLock;

use axum::http::header::LOCATION;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A process has one server.
static PREFIX: OnceLock<String> = OnceLock::new();

pub fn set_prefix(prefix: &str) {
    PREFIX.get_or_init(|| prefix.to_owned());
}

pub fn prefix() -> &'static str {
    PREFIX.get().map_or("", String::as_str)
}

/// `route` is a path as the table of routes has it.
pub fn to(route: &str) -> String {
    format!("{}{route}", prefix())
}

pub fn home() -> String {
    to("/")
}

/// Each part is one segment, whatever it holds.
pub fn path(parts: &[&str]) -> String {
    to(&parts.iter().map(|part| format!("/{}", utf8_percent_encode(part, RESERVED))).collect::<String>())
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
pub fn local(target: &str) -> String {
    let is_plain = target.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    let path = target.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase().replace("%2e", ".");
    let stays_here =
        path.starts_with(&home().to_ascii_lowercase()) && !path.split('/').any(|part| part == "..");
    if is_plain && stays_here && !target.starts_with("//") { target.to_owned() } else { home() }
}

pub fn redirect(target: &str) -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::SEE_OTHER;
    let location = HeaderValue::from_str(&local(target)).unwrap_or(HeaderValue::from_static("/"));
    response.headers_mut().insert(LOCATION, location);
    response
}
