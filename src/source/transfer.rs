//! Runs a network transfer so that it can be cancelled, timed out and tried again.
//!
//! A read from a silent server cannot be interrupted, and git sets no time limit on one. So each
//! attempt gets a thread of its own, which the caller is free to walk away from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::route::Route;
use super::{Watch, check_stop};
use crate::model::{Context, Error, ErrorKind, Result};

/// The wait before each further attempt.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_millis(600), Duration::from_secs(1)];
/// A server that asks for a longer wait is not asked again.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub const LONGEST_SILENCE: Duration = Duration::from_secs(120);
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub const CONNECTION_HELP: &str =
    "check the address, the network and any proxy, or name a copy under `mirrors` in config.yaml";
pub const CERTIFICATE_HELP: &str =
    "add the certificate of the server's authority to the system's trust store, or point SSL_CERT_FILE at it";

/// How an attempt shows that it is alive, and learns that it is no longer wanted.
#[derive(Default)]
pub struct Heartbeat {
    progressed: AtomicBool,
    abandoned: AtomicBool,
}

impl Heartbeat {
    /// Records progress, and says whether to carry on.
    pub fn beat(&self) -> bool {
        self.progressed.store(true, Ordering::Relaxed);
        !self.abandoned.load(Ordering::Relaxed)
    }
}

/// Runs `attempt` on a thread of its own, as often as [`retrying`] would.
pub fn run<T: Send + 'static>(
    route: &Route,
    watch: &dyn Watch,
    attempt: impl Fn(&Route, &Heartbeat) -> Result<T> + Clone + Send + 'static,
) -> Result<T> {
    retrying(route, watch, || supervise(route.clone(), watch, attempt.clone()))
}

pub fn may_pass(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Transient | ErrorKind::RetryAsked { .. })
}

/// Repeats `attempt` while its trouble may pass. The error that comes out never is of such a kind.
pub fn retrying<T>(route: &Route, watch: &dyn Watch, attempt: impl Fn() -> Result<T>) -> Result<T> {
    let mut pauses = PAUSES.iter();
    loop {
        let error = match attempt() {
            Err(error) if may_pass(&error) => error,
            settled => return settled,
        };
        let asked = match error.kind {
            ErrorKind::RetryAsked { after_millis: Some(millis) } => Duration::from_millis(millis),
            _ => Duration::ZERO,
        };
        if asked > LONGEST_WAIT {
            let (asked, longest) = (asked.as_secs(), LONGEST_WAIT.as_secs());
            return Err(error.kind(ErrorKind::Failed).detail(format!(
                "it asks for a wait of {asked} seconds, and kedge waits at most {longest}"
            )));
        }
        let Some(pause) = pauses.next() else {
            return Err(error.kind(ErrorKind::Failed).detail(format!("tried {} times", PAUSES.len() + 1)));
        };
        let when = if asked.is_zero() { String::new() } else { format!(" in {} s", asked.as_secs()) };
        watch.note(&format!("trying {route} again{when}: {}", error.message()));
        let start = Instant::now();
        while start.elapsed() < asked.max(*pause) && !watch.stop_requested() {
            thread::sleep(POLL_INTERVAL);
        }
    }
}

pub fn silence() -> Error {
    let seconds = LONGEST_SILENCE.as_secs();
    Error::new(format!("the server sent nothing for {seconds} seconds")).help(CONNECTION_HELP)
}

fn supervise<T: Send + 'static>(
    route: Route,
    watch: &dyn Watch,
    attempt: impl FnOnce(&Route, &Heartbeat) -> Result<T> + Send + 'static,
) -> Result<T> {
    check_stop(watch)?;
    let heartbeat = Arc::new(Heartbeat::default());
    let (sender, receiver) = mpsc::channel();
    let shared = Arc::clone(&heartbeat);
    thread::Builder::new()
        .spawn(move || drop(sender.send(attempt(&route, &shared).map_err(|error| route.redact(error)))))
        .context(|| "cannot start the transfer")?;

    let mut last_progress = Instant::now();
    let reason = loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => break Error::new("the transfer ended without a result"),
            Err(RecvTimeoutError::Timeout) if watch.stop_requested() => break Error::cancelled(),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if heartbeat.progressed.swap(false, Ordering::Relaxed) {
            last_progress = Instant::now();
        } else if last_progress.elapsed() > LONGEST_SILENCE {
            break silence();
        }
    };
    heartbeat.abandoned.store(true, Ordering::Relaxed);
    Err(reason)
}
