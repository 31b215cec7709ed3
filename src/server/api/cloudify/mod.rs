//! The routes that Cloudify's REST API v3.1 has, a file for each resource.

mod blueprints;
mod common;
mod deployments;
mod events;
pub mod executions;
mod node_instances;
mod nodes;
mod schedules;
mod secrets;
mod status;
mod updates;
mod upload;

use crate::server::route::Route;

pub fn routes() -> Vec<Route> {
    [
        status::routes(),
        blueprints::routes(),
        deployments::routes(),
        updates::routes(),
        schedules::routes(),
        executions::routes(),
        events::routes(),
        nodes::routes(),
        node_instances::routes(),
        secrets::routes(),
    ]
    .concat()
}
