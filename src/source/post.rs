//! Sends a JSON document to a webhook.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::http;
use crate::model::{Error, ErrorKind, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

/// The error is `Transient` or `RetryAsked`, unless the receiver objects to this very document.
/// It never holds the URL.
pub fn post_json(url: &Url, body: String) -> Result<()> {
    let transient = |error: Error| error.kind(ErrorKind::Transient);
    let request = http::client().map_err(transient)?.post(url.clone()).timeout(TIMEOUT);
    let response = request.header(CONTENT_TYPE, "application/json").body(body).send();
    let response = response.map_err(|error| transient(http::broken("no answer", &error.without_url())))?;
    let status = response.status();
    let error = Error::new(format!("it answered {status}"));
    match status.as_u16() {
        200..300 => Ok(()),
        400 | 413 | 422 => Err(error),
        _ => Err(error.kind(http::retry_kind(response.headers()))),
    }
}
