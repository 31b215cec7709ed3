//! What `cfy profiles use` and `cfy status` ask about the manager itself.

use crate::api::server::{Health, ManagerHost, ServiceHost, Status, Version};
use crate::server::api::listing::List;
use crate::server::api::{get, listing};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;

/// `cfy` takes a manager for a cluster unless it, its broker and its database are on one host.
const HOST: &str = "localhost";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn routes() -> Vec<Route> {
    // With any other edition, `cfy` asks for a licence.
    let version =
        get("/version", "kedge's version").gives(|_| Ok(Version { version: VERSION, edition: "community" }));
    vec![
        Route { path: "/api/version".to_owned(), ..version.clone() },
        version,
        get("/status", "Whether the server works").gives(health),
        get("/maintenance", "There is no maintenance mode").gives(|_| Ok(Status { status: "deactivated" })),
        get("/managers", "This server, as the only manager").lists::<ManagerHost>(|call| {
            listing::rows(call, [ManagerHost { hostname: HOST, private_ip: HOST, version: VERSION }])
        }),
        get("/brokers", "This server, which needs no broker").lists(this_host),
        get("/db-nodes", "This server, which holds the database").lists(this_host),
    ]
}

/// The database has just answered for the caller's token.
fn health(_: &Call) -> Answer<Health> {
    Ok(Health {
        status: "OK",
        services: ["kedge", "SQLite"].map(|name| (name, Status { status: "Active" })).into(),
    })
}

fn this_host(call: &Call) -> Answer<List<ServiceHost>> {
    listing::rows(call, [ServiceHost { name: "kedge", host: HOST }])
}
