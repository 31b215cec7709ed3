//! `kedge serve`: answers HTTP and does the background work, until a signal asks it to end.
//!
//! The first signal starts nothing new and waits for the runs. The second stops them.

mod background;
mod http;
mod scheduler;

use std::net::TcpListener;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::executor::Stop;
use crate::manager::Manager;
use crate::model::{Context, Result};
use background::Background;

/// Writes one line for the operator.
pub type Log = fn(&str);

const TIDYING: Duration = Duration::from_secs(1);

pub fn serve(manager: &Manager, address: &str, log: Log) -> Result<()> {
    let listener = TcpListener::bind(address)
        .context(|| format!("cannot listen on {address}"))
        .map_err(|error| error.help("give a free HOST:PORT with --listen"))?;
    let address = listener.local_addr().context(|| "cannot listen")?;
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().context(|| "cannot start")?;
    let listen = |kind| runtime.block_on(async { signal(kind) }).context(|| "cannot listen for signals");
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut signalled = async || {
        tokio::select! {
            _ = interrupts.recv() => {}
            _ = terminations.recv() => {}
        }
    };
    runtime.block_on(async { http::start(listener) })?;
    let presence = manager.announce_server()?;
    log(&format!("Listening on http://{address}"));

    let (background, stop) = (Background::new(log), Stop::default());
    std::thread::scope(|scope| {
        let scheduler = scope.spawn(|| scheduler::run(manager, &background, &stop));
        scope.spawn(|| background.every(TIDYING, "note how runs ended", || manager.tend_schedules()));
        scope.spawn(|| {
            background.every(TIDYING, "recover", || {
                manager.recover();
                Ok(())
            })
        });
        for webhook in manager.webhooks() {
            scope.spawn(|| background.with_backoff(scheduler::TICK, "alert", || manager.deliver_to(webhook)));
        }

        runtime.block_on(async {
            signalled().await;
            background.end();
            drop(presence);
            log("Ending once the running executions finish. A second signal stops them.");
            while !scheduler.is_finished() {
                if tokio::time::timeout(scheduler::TICK, signalled()).await.is_ok() {
                    stop.request();
                    log("Waiting for what is running to stop and save its state.");
                }
            }
        });
    });
    manager.tend_schedules()
}
