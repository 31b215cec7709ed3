//! Takes each request through the same steps: the gate, the body, the handler, and the headers of every reply.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::header::CONTENT_LENGTH;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::call::{Call, pairs};
use super::reply::{Answer, Failure};
use super::route::{Door, Route};
use super::{Server, api, console, gate};
use crate::model::{Error, ErrorKind};

const BODY_WAIT: Duration = Duration::from_secs(600);
const EVERY_REPLY: [(&str, &str); 4] = [
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
];

/// The address of the connection, which the listener puts into each request.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub fn router(server: &Arc<Server>) -> Router {
    let router = server.routes.iter().fold(Router::new(), |router, route| {
        let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET);
        let (server, own) = (Arc::clone(server), Arc::clone(route));
        router.route(&route.path, on(method, move |request| answer(server, own, request)))
    });
    let unserved = |status, code, problem: &'static str| {
        async move |method: Method, uri: Uri| {
            let door = if uri.path().starts_with("/api") { Door::Api } else { Door::Console };
            let failure = Failure::new(status, code, format!("{method} {} {problem}", uri.path()));
            finish(Err(failure), door, &method, &uri)
        }
    };
    router
        .fallback(unserved(StatusCode::NOT_FOUND, "not_found_error", "is not a route of kedge"))
        .method_not_allowed_fallback(unserved(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed_error",
            "is not supported",
        ))
}

async fn answer(server: Arc<Server>, route: Arc<Route>, request: Request) -> Response {
    let (began, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let mut answer = handle(Arc::clone(&server), Arc::clone(&route), request).await;
    match &mut answer {
        Ok(response) if response.status() == StatusCode::OK => *response.status_mut() = route.status,
        Err(failure) if failure.status.is_server_error() => {
            (server.log)(&format!("{method} {}: {}", route.path, failure.message))
        }
        _ => {}
    }
    let response = finish(answer, route.door, &method, &uri);
    server.traffic.note(&route, response.status(), began.elapsed());
    response
}

async fn handle(server: Arc<Server>, route: Arc<Route>, request: Request) -> Answer {
    let (mut head, body) = request.into_parts();
    let segments = RawPathParams::from_request_parts(&mut head, &()).await;
    let peer = head.extensions.get::<Peer>().map_or(IpAddr::from([0; 4]), |peer| peer.0);
    let mut call = Call {
        manager: server.manager.clone(),
        server,
        route,
        token: None,
        peer,
        segments: (segments.map_err(|refusal| Failure::bad_request(refusal.body_text()))?.iter())
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
        pairs: pairs(head.uri.query().unwrap_or_default().as_bytes()),
        headers: head.headers,
        body: Bytes::new(),
        checked: Default::default(),
    };
    call = blocking(move || {
        call.token = gate::admit(&call.server, &call.route, peer, &call.headers)?;
        if let Some(token) = &call.token {
            call.manager = call.manager.with_token(token);
        }
        Ok(call)
    })
    .await?;
    call.body = read(body, &call.headers, call.route.largest_body).await?;
    blocking(move || {
        match call.route.door {
            Door::Api => call.checked = api::check_request(&call)?,
            Door::Console if call.route.method != Method::GET => {
                gate::check_form(&call.server, &call.route, &call.headers, &call.body)?
            }
            Door::Console => {}
        }
        (call.route.handler)(&call)
    })
    .await
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Answer<T> + Send + 'static) -> Answer<T> {
    let crashed = |_| Err(Error::bug().kind(ErrorKind::Internal).into());
    tokio::task::spawn_blocking(work).await.unwrap_or_else(crashed)
}

async fn read(body: Body, headers: &HeaderMap, largest: usize) -> Answer<Bytes> {
    let too_large = || {
        let message = format!("the body is larger than {} MiB, the limit of this route", largest >> 20);
        Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large_error", message)
    };
    let announced =
        headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
    if announced.is_some_and(|length| length > largest) {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_WAIT, Limited::new(body, largest).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
        _ => Err(Failure::bad_request("the body did not arrive whole")),
    }
}

fn finish(answer: Answer, door: Door, method: &Method, uri: &Uri) -> Response {
    let mut response = answer.unwrap_or_else(|failure| match door {
        Door::Api => api::failure(&failure),
        Door::Console => console::failure(&failure, method, uri),
    });
    for (name, value) in EVERY_REPLY {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
