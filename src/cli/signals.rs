//! Turns Ctrl-C, SIGTERM and a time limit into a request to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::output::eprint_line;
use crate::executor::Stop;
use crate::model::{Context, Result};
use crate::process::child_gets_interrupts;

/// However often the user presses Ctrl-C, the run is asked to stop once, and kedge stays to store its state.
pub fn stop_when_asked(timeout: Option<u32>) -> Result<Stop> {
    let asked = Stop::default();
    let stop = asked.clone();
    on_each(timeout, move |why| {
        stop.request();
        eprint_line(&format!("\n{why}. Waiting for what is running to stop and save its state."));
    })?;
    Ok(asked)
}

pub fn counted() -> Result<Arc<AtomicUsize>> {
    let count = Arc::new(AtomicUsize::new(0));
    let shared = Arc::clone(&count);
    on_each(None, move |_| _ = shared.fetch_add(1, Ordering::Relaxed)).map(|()| count)
}

fn on_each(mut timeout: Option<u32>, react: impl Fn(&str) + Send + 'static) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let listen = |kind| runtime.block_on(async { signal(kind) }).context(|| "cannot listen for signals");
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    std::thread::spawn(move || {
        runtime.block_on(async {
            loop {
                let limit = timeout.take().map(|seconds| Duration::from_secs(seconds.into()));
                react(tokio::select! {
                    _ = interrupts.recv() => if child_gets_interrupts() { continue } else { "Interrupted" },
                    _ = terminations.recv() => "Terminated",
                    () = tokio::time::sleep(limit.unwrap_or_default()), if limit.is_some() => "Timed out",
                });
            }
        })
    });
    Ok(())
}
