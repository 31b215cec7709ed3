//! Tends each pull-request trigger on a thread of its own, and does its plans and applies on a second.
//!
//! So a git host that is slow holds up no other trigger, and a long plan holds up no comment.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::background::Background;
use super::runs::{self, headline};
use crate::executor::{Stop, Unwatched};
use crate::manager::{Job, Manager, PullRequests};
use crate::model::{Context, Error, ErrorKind, Result, STACK};

const TICK: Duration = Duration::from_millis(200);
/// How long it can take until a lost webhook is made up for.
const LOOK_EVERY: Duration = Duration::from_secs(120);
const FOLLOW_EVERY: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A pause that doubles with each failure in a row.
#[derive(Default)]
struct Backoff(Option<(Instant, Duration)>);

struct Tender<'a> {
    trigger: &'a PullRequests,
    background: &'a Background,
    /// What stops the server's runs.
    stop: &'a Stop,
    /// When the repository was last read, and the count of webhooks then.
    synced: Option<(Instant, u64)>,
    followed: Option<Instant>,
    host: Backoff,
    failed_jobs: HashMap<String, Backoff>,
}

struct Working<'scope> {
    job: Arc<Job>,
    stop: Stop,
    thread: ScopedJoinHandle<'scope, Result<()>>,
}

/// Returns when the server ends and the last apply has.
pub fn run(manager: &Manager, console: &str, background: &Background, stop: &Stop) {
    thread::scope(|scope| {
        background.every(TICK * 2, "tend triggers", || {
            for trigger in manager.triggers().list()? {
                let Some(trigger) = manager.triggers().tend(trigger, console)? else { continue };
                spawn(scope, move || {
                    let (synced, followed, host, failed_jobs) = Default::default();
                    Tender { trigger: &trigger, background, stop, synced, followed, host, failed_jobs }.run();
                })?;
            }
            Ok(())
        });
    });
}

impl<'a> Tender<'a> {
    fn run(mut self) {
        let (background, what) = (self.background, format!("tend the trigger {}", self.trigger.trigger.name));
        thread::scope(|scope| {
            let mut working: Option<Working> = None;
            background.every_while(TICK, &what, || {
                let exists = self.trigger.exists()?;
                exists
                    .then(|| self.exchange().and(self.work(scope, &mut working)))
                    .transpose()
                    .map(|_| exists)
            });
            // A plan is made again by the next server, while an apply is waited for.
            if let Some(Working { stop, thread, .. }) = working {
                stop.request();
                thread.join().ok();
                self.exchange().ok();
            }
        });
    }

    /// Reads from the git host and writes to it, if either is due.
    fn exchange(&mut self) -> Result<()> {
        let (trigger, state) = (self.trigger, self.trigger.state()?);
        if self.followed.is_none_or(|at| at.elapsed() >= FOLLOW_EVERY) {
            self.followed = Some(Instant::now());
            trigger.follow_plans()?;
        }
        let is_due = self.synced.is_none_or(|(at, wakes)| wakes != state.wakes || at.elapsed() >= LOOK_EVERY);
        let is_paused =
            self.host.is_waiting() || state.paused_until.is_some_and(|end| Timestamp::now() < end);
        if is_paused || !(is_due || trigger.has_reports()?) {
            return Ok(());
        }
        let synced = if is_due { trigger.sync() } else { Ok(()) };
        if is_due && synced.is_ok() {
            self.synced = Some((Instant::now(), state.wakes));
        }
        let result = match synced {
            Err(error) if matches!(error.kind, ErrorKind::Transient | ErrorKind::RetryAsked { .. }) => {
                Err(error)
            }
            synced => Error::all([trigger.report().err(), synced.err()].into_iter().flatten()),
        };
        self.host.note(&result);
        if let Some(error) = result.as_ref().err().filter(|error| state.problem != Some(error.to_string())) {
            (self.background.log)(&format!("trigger {}: {error}", trigger.trigger.name));
        }
        trigger.note_exchange(result.as_ref().err())
    }

    /// Starts the next job, once the last has ended.
    fn work<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        working: &mut Option<Working<'scope>>,
    ) -> Result<()>
    where
        'a: 'scope,
    {
        let (trigger, log, runs_stop) = (self.trigger, self.background.log, self.stop);
        let say = move |what: String| {
            log(&format!("{}/{}: {what}", trigger.trigger.deployment_id, trigger.trigger.name))
        };
        if let Some(Working { job, stop, thread }) = working.take_if(|own| own.thread.is_finished()) {
            let result = thread.join().unwrap_or_else(|_| Err(Error::bug()));
            match result.as_ref().err().filter(|_| !stop.is_requested()) {
                Some(error) => {
                    say(format!("{} will be tried again: {}", job.name(), headline(error)));
                    self.failed_jobs.entry(job.name()).or_default().note(&result);
                }
                None => drop(self.failed_jobs.remove(&job.name())),
            }
        }
        if let Some(Working { job, stop, .. }) = working {
            return trigger
                .is_superseded(job)
                .map(|is_superseded| is_superseded.then(|| stop.request()))
                .map(drop);
        }
        // What was left to do before a restart may have been overtaken meanwhile.
        if self.synced.is_none() && trigger.state()?.problem.is_none() {
            return Ok(());
        }
        let is_ready = |job: &Job| self.failed_jobs.get(&job.name()).is_none_or(|own| !own.is_waiting());
        let Some(job) = trigger.jobs()?.into_iter().find(is_ready).map(Arc::new) else { return Ok(()) };
        let stop = runs_stop.child();
        let (own_job, own_stop) = (Arc::clone(&job), stop.clone());
        let thread = spawn(scope, move || {
            let apply = |started| runs::run(trigger, started, Arc::new(Unwatched), runs_stop.child(), &say);
            trigger.work(&own_job, &own_stop, &apply)
        })?;
        *working = Some(Working { job, stop, thread });
        Ok(())
    }
}

impl Backoff {
    fn is_waiting(&self) -> bool {
        self.0.is_some_and(|(since, pause)| since.elapsed() < pause)
    }

    fn note(&mut self, result: &Result<()>) {
        let pause = self.0.map_or(FIRST_PAUSE, |(_, last)| LONGEST_PAUSE.min(last * 2));
        self.0 = result.is_err().then(|| (Instant::now(), pause));
    }
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).context(|| "cannot start a thread")
}
