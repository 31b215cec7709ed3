//! The server's routes.

use std::net::TcpListener;

use axum::Router;
use axum::routing::get;

use crate::model::{Context, Result};

/// Answers for as long as the caller's runtime runs.
pub fn start(listener: TcpListener) -> Result<()> {
    let listener = listener.set_nonblocking(true).and_then(|()| tokio::net::TcpListener::from_std(listener));
    let routes = Router::new().route("/healthz", get(async || "ok\n"));
    tokio::spawn(axum::serve(listener.context(|| "cannot listen")?, routes).into_future());
    Ok(())
}
