//! The web console.

use axum::http::{Method, Uri};
use axum::response::Response;

use super::reply::Failure;
use super::route::Route;

pub fn routes() -> Vec<Route> {
    Vec::new()
}

pub fn failure(failure: &Failure, _: &Method, _: &Uri) -> Response {
    super::api::failure(failure)
}
