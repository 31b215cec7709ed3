//! Delivers the alerts that wait in the database to the home's webhooks, in order and at least once.

use std::time::Duration;

use url::Url;

use super::Manager;
use crate::model::{BlobId, Context, Error, ErrorKind, Result};
use crate::source;

/// An alert that the receiver objects to this often is dropped, or it would hold up all later ones.
const MOST_REFUSALS: u32 = 5;
/// For a command that somebody is waiting for.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_millis(500), Duration::from_secs(1)];

pub struct Webhook {
    url: Url,
    /// Stands for the URL, which is often all the secret there is.
    pub(super) key: String,
}

impl Webhook {
    pub(super) fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            Error::new("a `url` under `notify` is not an http or https URL")
                .help("write it as `https://HOST/PATH`")
        })?;
        Ok(Self { key: BlobId::of(url.as_str().as_bytes()).0, url })
    }

    fn name(&self) -> String {
        format!("the webhook at {}", self.url.origin().ascii_serialization())
    }
}

impl Manager {
    pub fn webhooks(&self) -> &[Webhook] {
        &self.home.webhooks
    }

    /// Tries each webhook a few times. What is left waits for the next check, or for a server.
    pub fn deliver_alerts(&self) {
        let deliver = |webhook| {
            let mut result = self.deliver_to(webhook);
            for pause in PAUSES {
                if result.is_err() {
                    std::thread::sleep(pause);
                    result = self.deliver_to(webhook);
                }
            }
            if let Err(error) = result {
                let problem = error.message();
                (self.home.warn)(&format!("{problem}. It is kept for the next check, or for `kedge serve`"));
            }
        };
        std::thread::scope(|scope| {
            self.webhooks().iter().for_each(|webhook| drop(scope.spawn(move || deliver(webhook))));
        });
    }

    /// Sends all that waits for it, and stops at the first that does not arrive.
    pub fn deliver_to(&self, webhook: &Webhook) -> Result<()> {
        if self.store.next_alert(&webhook.key)?.is_none() {
            return Ok(());
        }
        let turn = self.home.site.lock_file(&format!("{}.webhook", webhook.key))?;
        turn.lock().context(|| "cannot take a lock")?;
        while let Some(alert) = self.store.next_alert(&webhook.key)? {
            match source::post_json(&webhook.url, alert.body.to_string()) {
                Ok(()) => {}
                Err(error) if error.kind == ErrorKind::Failed && alert.refusals + 1 >= MOST_REFUSALS => {
                    (self.home.warn)(&format!(
                        "an alert is dropped, as {} keeps refusing it: {error}",
                        webhook.name()
                    ));
                }
                Err(error) => {
                    if error.kind == ErrorKind::Failed {
                        self.store.count_refusal(alert.id)?;
                    }
                    return Err(error.within(format!("an alert has not reached {}", webhook.name())));
                }
            }
            self.store.delete_alert(alert.id)?;
        }
        Ok(())
    }
}
