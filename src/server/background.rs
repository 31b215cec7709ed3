//! Work that the server repeats until it ends.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::Log;
use crate::model::{Error, Result, locked};

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

pub struct Background {
    pub log: Log,
    is_ending: Mutex<bool>,
    told: Condvar,
}

impl Background {
    pub fn new(log: Log) -> Self {
        Self { log, is_ending: Mutex::new(false), told: Condvar::new() }
    }

    /// Blocks until the server ends. A job that fails is tried again, and the same error is logged once.
    pub fn every(&self, pause: Duration, what: &str, mut job: impl FnMut() -> Result<()>) {
        self.repeat(pause, pause, what, || job().map(|()| true));
    }

    /// Works like `every`, but also ends when the job returns false.
    pub fn every_while(&self, pause: Duration, what: &str, job: impl FnMut() -> Result<bool>) {
        self.repeat(pause, pause, what, job);
    }

    /// Works like `every`, but the pause doubles with each failure in a row.
    pub fn with_backoff(&self, pause: Duration, what: &str, mut job: impl FnMut() -> Result<()>) {
        self.repeat(pause, LONGEST_BACKOFF, what, || job().map(|()| true));
    }

    fn repeat(
        &self,
        shortest: Duration,
        longest: Duration,
        what: &str,
        mut job: impl FnMut() -> Result<bool>,
    ) {
        let (mut last_error, mut pause) = (None, shortest);
        loop {
            let result = catch_unwind(AssertUnwindSafe(&mut job)).unwrap_or_else(|_| Err(Error::bug()));
            if matches!(result, Ok(false)) {
                return;
            }
            let error = result.err().map(|error| error.to_string());
            if let Some(text) = error.as_ref().filter(|_| error != last_error) {
                (self.log)(&format!("cannot {what}: {text}"));
            }
            pause = if error.is_some() { longest.min(pause * 2) } else { shortest };
            last_error = error;
            if self.ends_within(pause) {
                return;
            }
        }
    }

    pub fn end(&self) {
        *locked(&self.is_ending) = true;
        self.told.notify_all();
    }

    fn ends_within(&self, pause: Duration) -> bool {
        let is_ending = locked(&self.is_ending);
        let waited = self.told.wait_timeout_while(is_ending, pause, |is_ending| !*is_ending);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
