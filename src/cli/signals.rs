//! Turns Ctrl-C, SIGTERM and a time limit into a request to stop.

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use super::output::eprint_line;
use crate::executor::Stop;
use crate::model::{Context, Result};

/// However often the user presses Ctrl-C, the run is asked to stop once, and kedge stays to store its state.
pub fn stop_when_asked(timeout: Option<u32>) -> Result<Stop> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let listen = |kind| runtime.block_on(async { signal(kind) }).context(|| "cannot listen for signals");
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let asked = Stop::default();
    let stop = asked.clone();
    std::thread::spawn(move || {
        runtime.block_on(async {
            let limit = tokio::time::sleep(Duration::from_secs(timeout.unwrap_or_default().into()));
            tokio::pin!(limit);
            loop {
                let why = tokio::select! {
                    _ = interrupts.recv() => "Interrupted",
                    _ = terminations.recv() => "Terminated",
                    () = &mut limit, if timeout.is_some() && !stop.is_requested() => "Timed out",
                };
                stop.request();
                eprint_line(&format!("\n{why}. Waiting for what is running to stop and save its state."));
            }
        })
    });
    Ok(asked)
}
