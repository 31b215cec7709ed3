//! `kedge worker`: takes tickets from Temporal, and runs their operations for a server. It only ever connects outwards.

mod channel;
mod client;
mod host;
mod lease;
mod operation;
mod slots;
mod state;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Method;

use crate::home::WorkerHome;
use crate::model::remote::{Heartbeat, Stops, frame, unframe};
use crate::model::{Context, Error, ErrorKind, Result, STACK, locked};
use crate::plugin::Machine;
use crate::temporal::{Activity, Temporal};
pub use client::ServerClient;
use slots::Slots;
use state::WorkerState;

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_millis(50);

/// What the threads of a running worker share.
pub struct Worker {
    client: ServerClient,
    temporal: Temporal,
    machine: Machine,
    state: WorkerState,
    tags: Vec<String>,
    capacity: usize,
    slots: Slots,
    /// The operations are keyed by ticket. Once the server has said to stop one, its value is how long to wait before
    /// using force.
    operations: Mutex<BTreeMap<String, Option<Duration>>>,
    is_connected: AtomicBool,
    /// How often the user has asked it to end. Once, it takes nothing new. Twice, it stops what it has.
    signals: Arc<AtomicUsize>,
    /// Why Temporal cannot be polled.
    trouble: Mutex<Option<String>>,
    log: fn(&str),
}

pub fn work(
    home: WorkerHome,
    client: ServerClient,
    tags: Vec<String>,
    signals: Arc<AtomicUsize>,
    log: fn(&str),
) -> Result<()> {
    if client.0.is_exposed() {
        log(
            "warning: this is plain HTTP, so secrets and state cross the network in clear. Use an https:// URL.",
        );
    }
    let worker = Arc::new(Worker {
        state: WorkerState::open(&home.machine.home)?,
        slots: Slots::new(home.capacity),
        capacity: home.capacity,
        temporal: home.temporal,
        machine: home.machine,
        operations: Mutex::default(),
        is_connected: AtomicBool::new(false),
        trouble: Mutex::new(Some("it is starting".to_owned())),
        client,
        tags,
        signals,
        log,
    });
    // A server that is down may come up. One that refuses the token or the version will not change its mind.
    worker
        .heartbeat()
        .or_else(|error| if error.kind == ErrorKind::Transient { Ok(()) } else { Err(error) })?;
    for activity in worker.state.unfinished()? {
        worker.begin(activity, true)?;
    }
    for tag in &worker.tags {
        worker.repeat(tag, |worker, tag| worker.temporal.advance_a_workflow(tag, &worker.state.id))?;
        worker.repeat(tag, Worker::take_an_activity)?;
    }
    let mut last_said = String::new();
    loop {
        if locked(&worker.trouble).is_some() {
            *locked(&worker.trouble) = worker.temporal.check().err().map(|error| error.message().to_owned());
        }
        let state = match (worker.heartbeat(), worker.pause()) {
            (Err(error), _) => format!("{error}"),
            (_, Some(pause)) => format!("Taking no operations: {pause}"),
            _ => format!("Serving {} for {}", worker.tags.join(", "), worker.client.0.url),
        };
        if state != std::mem::replace(&mut last_said, state.clone()) {
            log(&state);
        }
        if worker.is_ending() && locked(&worker.operations).is_empty() {
            return Ok(());
        }
        std::thread::sleep(HEARTBEAT_INTERVAL);
    }
}

impl Worker {
    fn heartbeat(&self) -> Result<()> {
        let heartbeat = Heartbeat {
            id: self.state.id.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            host: self.state.host.clone(),
            tags: self.tags.clone(),
            capacity: self.capacity,
            pause: self.pause(),
            tickets: locked(&self.operations).keys().cloned().collect(),
        };
        let reply = self.client.send(Method::POST, "pulse", &frame(&heartbeat, b"")?);
        self.is_connected.store(reply.is_ok(), Ordering::Relaxed);
        let stops: Stops = unframe(&reply?.unwrap_or_default())?.0;
        for (ticket, stop) in locked(&self.operations).iter_mut() {
            *stop = stops.get(ticket).map(|millis| Duration::from_millis(*millis)).or(*stop);
        }
        Ok(())
    }

    fn pause(&self) -> Option<String> {
        self.is_ending()
            .then(|| "it is ending once its operations have".to_owned())
            .or_else(|| locked(&self.trouble).clone())
    }

    /// On a thread that ends with the process.
    fn repeat(self: &Arc<Self>, tag: &str, poll: fn(&Arc<Self>, &str) -> Result<()>) -> Result<()> {
        let (worker, tag) = (Arc::clone(self), tag.to_owned());
        let polling = move || {
            loop {
                if let Err(error) = poll(&worker, &tag) {
                    *locked(&worker.trouble) = Some(error.message().to_owned());
                    std::thread::sleep(HEARTBEAT_INTERVAL);
                }
            }
        };
        std::thread::Builder::new().spawn(polling).map(drop).context(|| "cannot start a thread")
    }

    /// The polls of several tags may each bring one at once. Then some wait for their turn.
    fn take_an_activity(self: &Arc<Self>, tag: &str) -> Result<()> {
        if self.is_ending() || !self.is_connected() || locked(&self.operations).len() >= self.capacity {
            std::thread::sleep(IDLE);
            return Ok(());
        }
        match self.temporal.next_activity(tag, &self.state.id)? {
            // Unclaimed, its ticket is offered again.
            Some(activity) if self.is_ending() => self.temporal.complete(&activity),
            Some(activity) => self.state.note(&activity).and_then(|()| self.begin(activity, false)),
            None => Ok(()),
        }
    }

    fn begin(self: &Arc<Self>, activity: Activity, was_restarted: bool) -> Result<()> {
        if locked(&self.operations).insert(activity.ticket.clone(), None).is_some() {
            return Ok(());
        }
        let (worker, ticket) = (Arc::clone(self), activity.ticket.clone());
        let work = move || {
            let handled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                operation::handle(&worker, &activity, was_restarted)
            }));
            match handled.unwrap_or_else(|_| Err(Error::bug())) {
                Ok(()) => {
                    worker.state.forget(&activity);
                    worker.temporal.complete(&activity).ok();
                }
                Err(error) => {
                    (worker.log)(&format!("what an operation has left is kept for the next start: {error}"))
                }
            }
            locked(&worker.operations).remove(&activity.ticket);
        };
        std::thread::Builder::new()
            .stack_size(STACK)
            .spawn(work)
            .map(drop)
            .inspect_err(|_| _ = locked(&self.operations).remove(&ticket))
            .context(|| "cannot start a thread")
    }

    fn told_to_stop(&self, ticket: &str) -> Option<Duration> {
        *locked(&self.operations).get(ticket)?
    }

    fn is_connected(&self) -> bool {
        self.is_connected.load(Ordering::Relaxed)
    }

    fn is_ending(&self) -> bool {
        self.signals.load(Ordering::Relaxed) > 0
    }

    fn is_abandoning(&self) -> bool {
        self.signals.load(Ordering::Relaxed) > 1
    }
}
