//! `kedge serve`: answers HTTP and does the background work, until a signal asks it to end.
//!
//! The first signal starts nothing new and waits for the runs. The second stops them.

mod api;
mod background;
mod call;
mod console;
mod dispatch;
mod gate;
mod listener;
mod metrics;
mod public_url;
mod pull_requests;
mod reply;
mod requests;
mod route;
mod runs;
mod scheduler;
mod schema;
mod throttle;

use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::manager::Manager;
use crate::model::{Context, Result, STACK};
use background::Background;
use listener::Listener;
pub use listener::Tls;
pub use public_url::PublicUrl;

/// Writes one line for the operator.
pub type Log = fn(&str);

const TIDYING: Duration = Duration::from_secs(1);

/// What all requests share.
struct Server {
    manager: Manager,
    routes: Vec<Arc<route::Route>>,
    runs: runs::Runs,
    requests: requests::Requests,
    throttle: throttle::Throttle,
    traffic: metrics::Traffic,
    has_tls: bool,
    public_url: Option<PublicUrl>,
    log: Log,
}

pub fn serve(
    manager: Manager,
    address: &str,
    tls: Option<&Tls>,
    public_url: Option<PublicUrl>,
    log: Log,
) -> Result<()> {
    let listener = Listener::bind(address, tls, public_url.as_ref())?;
    console::set_prefix(public_url.as_ref().map_or("", PublicUrl::prefix));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK).build();
    let runtime = runtime.context(|| "cannot start")?;
    let listen = |kind| runtime.block_on(async { signal(kind) }).context(|| "cannot listen for signals");
    let (mut interrupts, mut terminations) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut signalled = async || {
        tokio::select! {
            _ = interrupts.recv() => {}
            _ = terminations.recv() => {}
        }
    };
    let server = Arc::new(Server {
        manager,
        routes: routes().map(Arc::new).collect(),
        runs: runs::Runs::new(log),
        requests: requests::Requests::new(),
        throttle: Default::default(),
        traffic: Default::default(),
        has_tls: tls.is_some(),
        public_url,
        log,
    });
    let Server { manager, runs, .. } = &*server;
    let presence = manager.schedules().announce_server()?;
    // Before any client or schedule can see them as failed.
    runs.resume_orphans(manager)?;
    let own_url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.address);
    greet(&server, &own_url)?;
    let console = server.public_url.as_ref().map_or(own_url, ToString::to_string);
    runtime.block_on(async { listener.serve(dispatch::router(&server)) })?;

    let background = Background::new(log);
    std::thread::scope(|scope| {
        let scheduler = scope.spawn(|| scheduler::run(manager, &background, &runs.stop));
        let triggers = scope.spawn(|| pull_requests::run(manager, &console, &background, &runs.stop));
        scope.spawn(|| {
            background.every(TIDYING, "note how runs ended", || manager.schedules().tend_schedules())
        });
        scope.spawn(|| {
            background.every(TIDYING, "recover", || {
                manager.executions().recover();
                runs.resume_orphans(manager)
            })
        });
        for webhook in &manager.home().webhooks {
            scope.spawn(|| {
                background.with_backoff(scheduler::TICK, "alert", || manager.alerts().deliver_to(webhook))
            });
        }

        runtime.block_on(async {
            signalled().await;
            runs.drain();
            background.end();
            drop(presence);
            log("Ending once the running executions finish. A second signal stops them.");
            while !scheduler.is_finished() || !triggers.is_finished() || !runs.are_over() {
                if tokio::time::timeout(scheduler::TICK, signalled()).await.is_ok() {
                    runs.stop.request();
                    log("Waiting for what is running to stop and save its state.");
                }
            }
        });
    });
    // A request that waits for a deployment must not keep the server from ending.
    runtime.shutdown_timeout(TIDYING);
    manager.schedules().tend_schedules()
}

fn routes() -> impl Iterator<Item = route::Route> {
    api::routes().into_iter().chain(console::routes())
}

fn greet(Server { manager, public_url, log, .. }: &Server, own_url: &str) -> Result<()> {
    if let Some(url) = public_url {
        let how = if url.is_https() {
            ""
        } else {
            ", over plain HTTP: tokens and state are not encrypted on the way"
        };
        log(&format!("People reach it at {url}{how}"));
    }
    if manager.tokens().list()?.is_empty() {
        log("There is no token yet. To log in, make one: kedge tokens create NAME --role admin");
    }
    log(&format!("Listening on {own_url}"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::route::{Access, Route};

    #[test]
    fn the_test_of_roles_knows_every_route() {
        let line = |Route { method, path, access, .. }| {
            let who = match access {
                Access::Open => "open",
                Access::Signed => "signed",
                Access::AtLeast(role) => role.name(),
            };
            format!("{:6} {path} {who}\n", method.as_str())
        };
        let served: String = super::routes().map(line).collect();
        assert!(served == include_str!("../../tests/cli/server/routes.txt"), "the routes are:\n{served}");
    }
}
