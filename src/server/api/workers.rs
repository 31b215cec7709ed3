//! The list of workers, and the routes that they use. Those are between one version of kedge and itself.

use axum::http::{Method, StatusCode};

use super::{get, listing, route};
use crate::api::access::{Claim, Worker};
use crate::model::BlobId;
use crate::model::Role;
use crate::model::remote::{frame, unframe};
use crate::server::call::Call;
use crate::server::reply::{self, Answer, Failure};
use crate::server::route::Handler;
use crate::server::route::Route;

const BYTES: &str = "application/octet-stream";
const LARGEST_HEARTBEAT: usize = 1 << 20;
/// SQLite stores nothing larger.
const LARGEST: usize = 900 << 20;

pub fn routes() -> Vec<Route> {
    let internal = |method, path: &str, summary, handler: Handler| {
        route(method, &format!("/worker{path}"), Role::Worker, summary).gives_bytes(BYTES, handler)
    };
    let messages = "/operations/{ticket}/messages/{number}";
    vec![
        get("/workers", "List workers, with their tags and load")
            .lists::<Worker>(|call| listing::rows(call, call.manager.workers().list()?)),
        internal(Method::POST, "/pulse", "A worker's heartbeat", |call| {
            let stops = call.manager.workers().note_heartbeat(&unframe(&call.body)?.0)?;
            reply::bytes(BYTES, frame(&stops, b"")?)
        })
        .takes_bytes(BYTES, LARGEST_HEARTBEAT),
        internal(Method::POST, "/operations/{ticket}", "Claim an operation", claim).query::<Claim>(),
        internal(Method::PUT, messages, "Send a message; 202 if it has no reply yet", |call| {
            if_any(call.manager.workers().post_message(call.segment("ticket"), number(call)?, &call.body)?)
        })
        .takes_bytes(BYTES, LARGEST),
        internal(Method::GET, messages, "Wait for a reply; 202 if there is none yet", |call| {
            if_any(call.manager.workers().await_reply(call.segment("ticket"), number(call)?)?)
        }),
        internal(Method::PUT, "/operations/{ticket}/outcome", "End an operation", |call| {
            call.manager.workers().post_outcome(call.segment("ticket"), &call.body)?;
            reply::bytes(BYTES, "")
        })
        .takes_bytes(BYTES, LARGEST),
        internal(Method::GET, "/operations/{ticket}/blobs/{id}", "Read a stored file", |call| {
            let id = BlobId(call.segment("id").to_owned());
            reply::bytes(BYTES, call.manager.workers().operation_blob(call.segment("ticket"), &id)?)
        }),
        internal(Method::POST, "/operations/{ticket}/blobs", "Store a source or a plan", |call| {
            call.manager.workers().add_operation_blob(call.segment("ticket"), &call.body)?;
            reply::bytes(BYTES, "")
        })
        .takes_bytes(BYTES, LARGEST),
    ]
}

fn claim(call: &Call) -> Answer {
    let (ticket, Claim { worker, restarted }) = (call.segment("ticket"), call.query()?);
    let assignment = call.manager.workers().claim_operation(ticket, &worker, restarted)?;
    reply::bytes(BYTES, frame(&assignment, b"")?)
}

fn number(call: &Call) -> Answer<u32> {
    call.segment("number")
        .parse()
        .map_err(|_| Failure::bad_request("a message's number must be a whole number"))
}

fn if_any(reply: Option<Vec<u8>>) -> Answer {
    let status = if reply.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
    let mut response = reply::bytes(BYTES, reply.unwrap_or_default())?;
    *response.status_mut() = status;
    Ok(response)
}
