//! The receivers of alerts.

use url::Url;

use crate::model::{BlobId, Error, Result};

/// A webhook receives alerts. It is one `url` under `notify` in `config.yaml`.
#[derive(Clone)]
pub struct Webhook {
    pub url: Url,
    /// Stands for the URL, which is often all the secret there is.
    pub key: String,
}

impl Webhook {
    pub fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            Error::new("a `url` under `notify` is not an http or https URL")
                .help("write it as `https://HOST/PATH`")
        })?;
        Ok(Self { key: BlobId::of(url.as_str().as_bytes()).0, url })
    }

    pub fn name(&self) -> String {
        format!("the webhook at {}", self.url.origin().ascii_serialization())
    }
}
