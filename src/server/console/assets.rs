//! The files that every page needs, embedded in the binary.

use std::sync::LazyLock;

use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;

use super::links;
use crate::model::BlobId;
use crate::server::call::Call;
use crate::server::reply::{self, Answer};

pub const STYLESHEET: &str = "/assets/console.css";
pub const SCRIPT: &str = "/assets/console.js";
pub const ICON: &str = "/assets/icon.svg";

const CSS: &str = concat!(
    include_str!("assets/theme.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/controls.css"),
    include_str!("assets/content.css"),
    include_str!("assets/graph.css"),
);
const JS: &str = include_str!("assets/console.js");
const SVG: &str = include_str!("assets/icon.svg");

static VERSION: LazyLock<BlobId> = LazyLock::new(|| BlobId::of([CSS, JS, SVG].concat().as_bytes()));

/// It changes with the content, so a browser may keep the file for good.
pub fn url(path: &str) -> String {
    links::to(&format!("{path}?v={:.12}", VERSION.0))
}

pub fn stylesheet(_: &Call) -> Answer {
    lasting("text/css; charset=utf-8", CSS)
}

pub fn script(_: &Call) -> Answer {
    lasting("text/javascript; charset=utf-8", JS)
}

pub fn icon(_: &Call) -> Answer {
    lasting("image/svg+xml", SVG)
}

fn lasting(media_type: &'static str, content: &'static str) -> Answer {
    let mut response = reply::bytes(media_type, content)?;
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=31536000, immutable"));
    Ok(response)
}
