//! Turns Ctrl-C, SIGTERM and a time limit into a request to stop.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::output::{eprint_line, warning};
use crate::client::Client;
use crate::executor::Stop;
use crate::model::{Context, Result};
use crate::process::child_gets_interrupts;

/// What stops a call. Until a run has begun at the home, a signal simply ends the process.
pub struct Interruptions {
    pub stop: Stop,
    by_signal: Stop,
    timeout: Option<u32>,
    is_listening: OnceLock<()>,
}

impl Interruptions {
    /// A server would go on without its command, so it is told of a signal from the start.
    pub fn new(client: &Client, timeout: Option<u32>) -> Result<Arc<Self>> {
        let by_signal = client.interrupted();
        let own = Self { stop: by_signal.child(), by_signal, timeout, is_listening: OnceLock::new() };
        client.is_remote().then(|| own.listen()).transpose().map(|_| Arc::new(own))
    }

    /// Starts the clock of the time limit.
    pub fn run_begins(&self) {
        if let Err(error) = self.listen() {
            eprint_line(&warning(error.message()));
        }
        if let Some((seconds, stop)) = self.timeout.map(|seconds| (seconds, self.stop.clone())) {
            std::thread::spawn(move || {
                std::thread::sleep(Duration::from_secs(seconds.into()));
                ask_to_stop(&stop, "Timed out");
            });
        }
    }

    fn listen(&self) -> Result<()> {
        if self.is_listening.set(()).is_ok() { listen_for(self.by_signal.clone()) } else { Ok(()) }
    }
}

/// For a command that works only at the home.
pub fn stop_when_asked() -> Result<Stop> {
    let stop = Stop::default();
    listen_for(stop.clone()).map(|()| stop)
}

pub fn counted() -> Result<Arc<AtomicUsize>> {
    let count = Arc::new(AtomicUsize::new(0));
    let shared = Arc::clone(&count);
    on_each(move |_| _ = shared.fetch_add(1, Ordering::Relaxed)).map(|()| count)
}

/// However often the user presses Ctrl-C, the run is asked to stop once, and kedge stays to store its state.
fn listen_for(stop: Stop) -> Result<()> {
    on_each(move |why| ask_to_stop(&stop, why))
}

fn ask_to_stop(stop: &Stop, why: &str) {
    stop.request();
    eprint_line(&format!("\n{why}. Waiting for what is running to stop and save its state."));
}

fn on_each(react: impl Fn(&str) + Send + 'static) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let listen = |kind| runtime.block_on(async { signal(kind) }).context(|| "cannot listen for signals");
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    std::thread::spawn(move || {
        runtime.block_on(async {
            loop {
                react(tokio::select! {
                    _ = interrupts.recv() => if child_gets_interrupts() { continue } else { "Interrupted" },
                    _ = terminations.recv() => "Terminated",
                });
            }
        })
    });
    Ok(())
}
