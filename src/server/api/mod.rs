//! The REST API: Cloudify's routes in `cloudify/`, and beside them kedge's own.

mod access;
mod cloudify;
mod history;
mod listing;
mod openapi;
mod plans;
mod request;
mod triggers;
mod workers;

use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::Response;
use serde_json::json;

use super::metrics;
use super::reply::{self, Failure};
use super::route::{Access, Door, Handler, Route};
use crate::model::Role;
use crate::model::remote::API_PREFIX;
pub use request::check as check_request;

const FAILURE: &str = "message, error_code, server_traceback";

pub fn routes() -> Vec<Route> {
    let plain =
        |path, access, summary, handler| Route::new(Door::Api, Method::GET, path, access, summary, handler);
    let own = vec![
        plain("/healthz", Access::Open, "Whether the server is up", |_| reply::bytes("text/plain", "ok\n"))
            .gives_bytes("text/plain"),
        plain("/metrics", Access::AtLeast(Role::Viewer), "Metrics for Prometheus", metrics::page)
            .gives_bytes(metrics::MEDIA_TYPE),
        route(Method::GET, "/openapi.json", Role::Viewer, "This document", openapi::document)
            .gives_bytes("application/json"),
    ];
    [
        own,
        cloudify::routes(),
        plans::routes(),
        history::routes(),
        triggers::routes(),
        access::routes(),
        workers::routes(),
    ]
    .concat()
}

/// `path` comes after the prefix.
fn route(method: Method, path: &str, least: Role, summary: &'static str, handler: Handler) -> Route {
    Route::new(Door::Api, method, &format!("{API_PREFIX}{path}"), Access::AtLeast(least), summary, handler)
}

pub fn failure(Failure { status, code, message }: &Failure) -> Response {
    let body = json!({"message": message, "error_code": code, "server_traceback": null});
    let mut response = reply::json(&body).unwrap_or_default();
    *response.status_mut() = *status;
    let (name, value) = match *status {
        // Asked for Basic auth, a browser would keep it, and send it along with any site's requests.
        StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS => (RETRY_AFTER, "60"),
        _ => return response,
    };
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
