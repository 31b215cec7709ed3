//! The routes that Cloudify's REST API v3.1 has.

pub mod executions;

use crate::server::route::Route;

pub fn routes() -> Vec<Route> {
    Vec::new()
}
