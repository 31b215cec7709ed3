//! The REST API: Cloudify's routes in `cloudify/`, and beside them kedge's own.

mod access;
mod cli;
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
use schemars::JsonSchema;

use super::call::Call;
use super::metrics;
use super::reply::{self, Answer, Failure};
use super::route::{Access, Door, Route, Shape};
use super::schema::Schema;
use crate::api::lists::Page;
use crate::api::{self, ToRow};
use crate::model::Role;
use crate::model::remote::API_PREFIX;
use listing::List;
pub use request::check as check_request;

/// A route that still needs its handler. The handler's type says what the route answers with.
struct Endpoint(Method, String, Access, &'static str);

pub fn routes() -> Vec<Route> {
    let plain = |path: &str, access, summary| Endpoint(Method::GET, path.to_owned(), access, summary);
    let own = vec![
        plain("/healthz", Access::Open, "Whether the server is up")
            .gives_bytes("text/plain", |_| reply::bytes("text/plain", "ok\n")),
        plain("/metrics", Access::AtLeast(Role::Viewer), "Metrics for Prometheus")
            .gives_bytes(metrics::MEDIA_TYPE, metrics::page),
        get("/openapi.json", "This document").gives_bytes("application/json", openapi::document),
    ];
    [
        own,
        cloudify::routes(),
        plans::routes(),
        history::routes(),
        triggers::routes(),
        access::routes(),
        workers::routes(),
        cli::routes(),
    ]
    .concat()
}

/// `path` comes after the prefix.
fn route(method: Method, path: &str, least: Role, summary: &'static str) -> Endpoint {
    Endpoint(method, format!("{API_PREFIX}{path}"), Access::AtLeast(least), summary)
}

fn get(path: &str, summary: &'static str) -> Endpoint {
    route(Method::GET, path, Role::Viewer, summary)
}

fn post(path: &str, summary: &'static str) -> Endpoint {
    route(Method::POST, path, Role::Operator, summary)
}

impl Endpoint {
    fn gives<T: ToRow + JsonSchema + 'static>(self, handler: fn(&Call) -> Answer<T>) -> Route {
        self.with(Shape::Object(Schema::of::<T>()), move |call| {
            // A wrong `_reveal` is refused before anything is changed.
            call.reveal()?;
            listing::object(call, handler(call)?)
        })
    }

    fn lists<T: JsonSchema + 'static>(self, handler: fn(&Call) -> Answer<List<T>>) -> Route {
        self.with(Shape::List(Schema::of::<T>(), Schema::of::<Page<T>>()), move |call| {
            reply::json(&handler(call)?.page)
        })
    }

    fn gives_bytes(self, media_type: &'static str, handler: fn(&Call) -> Answer) -> Route {
        self.with(Shape::Bytes(media_type), handler)
    }

    fn gives_nothing(self, handler: fn(&Call) -> Answer<()>) -> Route {
        self.with(Shape::Nothing, move |call| handler(call).map(|()| Response::default()))
            .status(StatusCode::NO_CONTENT)
    }

    fn with(self, reply: Shape, handler: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Route {
        Route { reply, ..Route::new(Door::Api, self.0, &self.1, self.2, self.3, handler) }
    }
}

pub fn failure(Failure { status, code, message }: &Failure) -> Response {
    let body = api::server::Failure { message: message.clone(), error_code: code, server_traceback: None };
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
