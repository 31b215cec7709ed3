//! The calls of commands that are under way or have just been answered, each with the messages that it has made.
//!
//! A call is begun once, however often its request arrives. A message is kept until the command says that it has it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::executor::Stop;
use crate::model::locked;

/// A command must give up sending a request again before it is forgotten.
const KEPT: Duration = Duration::from_secs(3600);
/// A poll with no news ends after this, so that the next can carry a stop.
const POLL_WAIT: Duration = Duration::from_secs(1);
/// How long a server that is ending waits for an answer to be fetched.
const DELIVERY_WAIT: Duration = Duration::from_secs(2);

pub struct Requests {
    /// This tells a command whether its server has been restarted.
    pub process: String,
    by_token_and_id: Mutex<HashMap<(String, String), Arc<Feed>>>,
}

pub struct Feed {
    pub stop: Stop,
    state: Mutex<FeedState>,
    changed: Condvar,
}

#[derive(Default)]
struct FeedState {
    /// The number of messages before `lines`.
    dropped: usize,
    lines: VecDeque<Vec<u8>>,
    answered_at: Option<Instant>,
    is_delivered: bool,
}

impl Requests {
    pub fn new() -> Self {
        Self { process: uuid::Uuid::new_v4().to_string(), by_token_and_id: Mutex::default() }
    }

    pub fn find(&self, token_name: &str, id: &str) -> Option<Arc<Feed>> {
        locked(&self.by_token_and_id).get(&(token_name.to_owned(), id.to_owned())).cloned()
    }

    /// Returns the request's feed, and whether it is new.
    pub fn open(&self, token_name: &str, id: &str, stop: Stop) -> (Arc<Feed>, bool) {
        let (mut all, mut is_new) = (locked(&self.by_token_and_id), false);
        all.retain(|_, feed| locked(&feed.state).answered_at.is_none_or(|at| at.elapsed() < KEPT));
        let feed = all.entry((token_name.to_owned(), id.to_owned())).or_insert_with(|| {
            is_new = true;
            Arc::new(Feed::new(stop))
        });
        (Arc::clone(feed), is_new)
    }
}

impl Feed {
    pub fn new(stop: Stop) -> Self {
        Self { stop, state: Mutex::default(), changed: Condvar::new() }
    }

    pub fn add(&self, line: Vec<u8>) {
        locked(&self.state).lines.push_back(line);
        self.changed.notify_all();
    }

    pub fn answer(&self, line: Vec<u8>) {
        let mut state = locked(&self.state);
        state.lines.push_back(line);
        state.answered_at = Some(Instant::now());
        self.changed.notify_all();
    }

    pub fn wait_for_delivery(&self) {
        drop(
            self.changed.wait_timeout_while(locked(&self.state), DELIVERY_WAIT, |state| !state.is_delivered),
        );
    }

    /// Returns the messages after the first `from`, and waits a moment if there are none.
    pub fn read(&self, from: usize) -> Vec<u8> {
        let mut state = locked(&self.state);
        let received = from.saturating_sub(state.dropped).min(state.lines.len());
        state.lines.drain(..received);
        state.dropped += received;
        let waited = self.changed.wait_timeout_while(state, POLL_WAIT, |state| state.lines.is_empty());
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.is_delivered = state.answered_at.is_some();
        self.changed.notify_all();
        state.lines.make_contiguous().concat()
    }
}
