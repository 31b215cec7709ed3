//! What `cfy profiles use` and `cfy status` ask about the manager itself.

use axum::http::Method;
use serde_json::json;

use crate::model::Role;
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;

/// `cfy` takes a manager for a cluster unless it, its broker and its database are on one host.
const HOST: &str = "localhost";

pub fn routes() -> Vec<Route> {
    let get = |path, summary, handler| route(Method::GET, path, Role::Viewer, summary, handler);
    let version = get("/version", "kedge's version", version).gives("version, edition");
    vec![
        Route { path: "/api/version".to_owned(), ..version.clone() },
        version,
        get("/status", "Whether the server works", status).gives("status, services:object"),
        get("/maintenance", "There is no maintenance mode", |call| {
            listing::object(call, json!({"status": "deactivated"}))
        })
        .gives("status"),
        get("/managers", "This server, as the only manager", |call| {
            listing::rows(
                call,
                [json!({"hostname": HOST, "private_ip": HOST, "version": env!("CARGO_PKG_VERSION")})],
            )
        })
        .lists("hostname, private_ip, version"),
        get("/brokers", "This server, which needs no broker", this_host).lists("name, host"),
        get("/db-nodes", "This server, which holds the database", this_host).lists("name, host"),
    ]
}

/// With any other edition, `cfy` asks for a licence.
fn version(call: &Call) -> Answer {
    listing::object(call, json!({"version": env!("CARGO_PKG_VERSION"), "edition": "community"}))
}

/// The database has just answered for the caller's token.
fn status(call: &Call) -> Answer {
    let active = json!({"status": "Active"});
    listing::object(call, json!({"status": "OK", "services": {"kedge": active, "SQLite": active}}))
}

fn this_host(call: &Call) -> Answer {
    listing::rows(call, [json!({"name": "kedge", "host": HOST})])
}
