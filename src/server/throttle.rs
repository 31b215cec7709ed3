//! Counts the failed logins of each address, so that they cannot flood the log.
//!
//! A valid token is never held back: a whole team may share an address behind a proxy, and a token cannot be guessed.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::model::locked;

pub const MOST_FAILURES: u32 = 10;
const WINDOW: Duration = Duration::from_secs(60);
/// Bounds the memory that strangers can take up.
const MOST_ENTRIES: usize = 100_000;

/// Each address, with when the first of its failures was, and their number.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<IpAddr, (Instant, u32)>>);

impl Throttle {
    /// Returns how many the address has had in its current minute, with this one.
    pub fn count_failure(&self, peer: IpAddr, now: Instant) -> u32 {
        let mut failures = locked(&self.0);
        if failures.len() >= MOST_ENTRIES {
            failures.clear();
        }
        let is_recent = |(since, _): &(Instant, u32)| now.duration_since(*since) < WINDOW;
        let (since, earlier) = failures.get(&peer).copied().filter(is_recent).unwrap_or((now, 0));
        let count = earlier.saturating_add(1);
        failures.insert(peer, (since, count));
        count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_counted_for_each_address_and_minute() {
        let (throttle, start) = (Throttle::default(), Instant::now());
        let [one, other] = [[127, 0, 0, 1], [127, 0, 0, 2]].map(IpAddr::from);
        let failures = [(one, start), (one, start), (other, start), (one, start + WINDOW)];
        assert_eq!(failures.map(|(peer, at)| throttle.count_failure(peer, at)), [1, 2, 1, 1]);
    }
}
