//! Locks an address out after too many failed logins.
//!
//! A whole team may share an address, behind a proxy. So a token that has worked from it before goes on working.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::model::locked;

const MOST_FAILURES: u32 = 10;
const WINDOW: Duration = Duration::from_secs(60);
/// Bounds the memory that strangers can take up.
const MOST_ENTRIES: usize = 100_000;

#[derive(Default)]
pub struct Throttle(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    /// Each with when the first of them was.
    failures: HashMap<IpAddr, (Instant, u32)>,
    trusted: HashSet<(IpAddr, String)>,
}

impl Throttle {
    pub fn lets_through(&self, peer: IpAddr, proven: Option<&str>) -> bool {
        locked(&self.0).lets_through(peer, proven, Instant::now())
    }
}

impl Seen {
    fn lets_through(&mut self, peer: IpAddr, proven: Option<&str>, now: Instant) -> bool {
        let is_recent = |(since, _): &(Instant, u32)| now.duration_since(*since) < WINDOW;
        let (since, count) = self.failures.get(&peer).copied().filter(is_recent).unwrap_or((now, 0));
        if self.failures.len().max(self.trusted.len()) >= MOST_ENTRIES {
            *self = Self::default();
        }
        match proven.map(|name| (peer, name.to_owned())) {
            Some(known) if count >= MOST_FAILURES => return self.trusted.contains(&known),
            Some(known) => drop(self.trusted.insert(known)),
            None => drop(self.failures.insert(peer, (since, count.saturating_add(1)))),
        }
        count < MOST_FAILURES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lockout_ends_with_its_window_and_spares_other_addresses() {
        let (mut seen, start) = (Seen::default(), Instant::now());
        let [one, other] = [[127, 0, 0, 1], [127, 0, 0, 2]].map(IpAddr::from);
        assert!((0..MOST_FAILURES).all(|_| seen.lets_through(one, None, start)));
        assert!(!seen.lets_through(one, Some("ci"), start));
        assert!(seen.lets_through(other, Some("ci"), start));
        assert!(seen.lets_through(one, Some("ci"), start + WINDOW));
    }
}
