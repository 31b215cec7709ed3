//! One operation's messages to the server: in order, each counted once, and sent until they arrive.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::Method;
use serde::de::DeserializeOwned;

use super::Worker;
use super::client::is_worth_repeating;
use crate::model::remote::{Message, frame, unframe};
use crate::model::{Error, Result, locked};

const PAUSE: Duration = Duration::from_millis(500);

/// Sends one operation's messages to the server, in order.
pub struct MessageChannel<'a> {
    worker: &'a Worker,
    ticket: &'a str,
    /// Held while a message is under way.
    next_number: Mutex<u32>,
    is_cut: AtomicBool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Persistence {
    UntilItArrives,
    /// For a caller that watches an engine, and so must not be held up.
    Once,
}

impl<'a> MessageChannel<'a> {
    pub fn new(worker: &'a Worker, ticket: &'a str) -> Self {
        Self { worker, ticket, next_number: Mutex::new(1), is_cut: AtomicBool::new(false) }
    }

    pub fn go_on_from(&mut self, number: u32) {
        self.next_number = Mutex::new(number);
    }

    /// `message` is made once it is this caller's turn, so that log lines keep their order.
    pub fn exchange<T: DeserializeOwned>(
        &self,
        message: impl FnOnce() -> Message,
        attachment: &[u8],
        persistence: Persistence,
    ) -> Result<T> {
        let mut number = loop {
            match self.next_number.try_lock() {
                _ if persistence == Persistence::Once
                    && self.is_cut.load(Ordering::Relaxed)
                    && !self.worker.is_connected() =>
                {
                    return Err(Error::new("the server is out of reach"));
                }
                Ok(turn) => break turn,
                Err(_) if persistence == Persistence::Once => std::thread::sleep(Duration::from_millis(2)),
                Err(turn) => {
                    drop(turn);
                    break locked(&self.next_number);
                }
            }
        };
        let path = format!("/messages/{number}");
        *number += 1;
        let mut reply = self.send(Method::PUT, &path, &frame(&message(), attachment)?, persistence)?;
        loop {
            match reply {
                Some(reply) => return unframe(&reply)?.0,
                None if self.worker.is_abandoning() => return Err(Error::cancelled()),
                None => reply = self.send(Method::GET, &path, b"", persistence)?,
            }
        }
    }

    /// `path` comes after the operation's own.
    pub fn send(
        &self,
        method: Method,
        path: &str,
        body: &[u8],
        persistence: Persistence,
    ) -> Result<Option<Vec<u8>>> {
        loop {
            let sent =
                self.worker.client.send(method.clone(), &format!("operations/{}{path}", self.ticket), body);
            let is_cut = sent.as_ref().is_err_and(is_worth_repeating);
            self.is_cut.store(is_cut, Ordering::Relaxed);
            if !is_cut || persistence == Persistence::Once || self.worker.is_abandoning() {
                return sent;
            }
            std::thread::sleep(PAUSE);
        }
    }
}
