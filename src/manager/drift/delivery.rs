//! Delivers the alerts that wait in the database to the home's webhooks, in order and at least once.

use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;

use crate::home::Webhook;
use crate::manager::Alerts;
use crate::model::{Context, Error, ErrorKind, Result};
use crate::source;

/// An alert that the receiver objects to this often is dropped, or it would hold up all later ones.
const MOST_REFUSALS: u32 = 5;
/// These pauses between tries are short, because somebody is waiting for the command.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(250), Duration::from_millis(500), Duration::from_secs(1)];
/// How long such a command waits at a receiver's request, before each further attempt.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A receiver that asks for a longer pause is tried again after this one.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

impl Alerts<'_> {
    /// Tries each webhook a few times. What is left waits for the next check, or for a server.
    pub fn deliver(&self) {
        let deliver = |webhook| {
            let mut result = self.deliver_to(webhook);
            for pause in PAUSES {
                let asked = result.as_ref().err().map(|error| asked_pause(error).unwrap_or_default());
                let Some(asked) = asked.filter(|asked| *asked <= LONGEST_WAIT) else { break };
                std::thread::sleep(pause.max(asked));
                result = self.deliver_to(webhook);
            }
            if let Err(error) = result {
                let problem = error.message();
                (self.home.warn)(&format!("{problem}. It is kept for the next check, or for `kedge serve`"));
            }
        };
        std::thread::scope(|scope| {
            self.home.webhooks.iter().for_each(|webhook| drop(scope.spawn(move || deliver(webhook))));
        });
    }

    /// Sends all that waits for it, and stops at the first that does not arrive.
    pub fn deliver_to(&self, webhook: &Webhook) -> Result<()> {
        if self.store.next_alert(&webhook.key)?.is_none() {
            return Ok(());
        }
        let turn = self.home.machine.lock_file(&format!("{}.webhook", webhook.key))?;
        turn.lock().context(|| "cannot take a lock")?;
        self.check_not_paused(webhook)?;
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
                    asked_pause(&error).map_or(Ok(()), |pause| self.pause(webhook, pause))?;
                    return Err(error.within(format!("an alert has not reached {}", webhook.name())));
                }
            }
            self.store.delete_alert(alert.id)?;
        }
        Ok(())
    }

    /// The end of a pause is kept in a file, since the next attempt may be another process's.
    fn pause_file(&self, webhook: &Webhook) -> std::path::PathBuf {
        self.home.machine.home.join("locks").join(format!("{}.pause", webhook.key))
    }

    fn pause(&self, webhook: &Webhook, pause: Duration) -> Result<()> {
        let noting = || format!("cannot note the pause that {} asks for", webhook.name());
        let end = Timestamp::now().checked_add(pause.min(LONGEST_PAUSE)).context(noting)?;
        fs::write(self.pause_file(webhook), end.to_string()).context(noting)
    }

    fn check_not_paused(&self, webhook: &Webhook) -> Result<()> {
        let noted = match fs::read_to_string(self.pause_file(webhook)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            read => read.context(|| format!("cannot read the pause of {}", webhook.name()))?,
        };
        // A note that was cut short, or that a clock set back has made too long, holds nothing up.
        let Ok(end) = noted.parse::<Timestamp>() else { return Ok(()) };
        match Duration::try_from(end.duration_since(Timestamp::now())) {
            Ok(left) if left <= LONGEST_PAUSE => {
                let message = format!("{} has asked to be sent no alert before {end:.0}", webhook.name());
                let after_millis = u64::try_from(left.as_millis() + 1).ok();
                Err(Error::new(message).kind(ErrorKind::RetryAsked { after_millis }))
            }
            _ => Ok(()),
        }
    }
}

fn asked_pause(error: &Error) -> Option<Duration> {
    match error.kind {
        ErrorKind::RetryAsked { after_millis } => after_millis.map(Duration::from_millis),
        _ => None,
    }
}
