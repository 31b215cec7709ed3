//! The executions that this server runs, each on a thread of its own.

use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use axum::http::StatusCode;

use super::Log;
use super::reply::{Answer, Failure};
use crate::client::Progress;
use crate::executor::{InstanceReport, Observer, Stop};
use crate::manager::Execution;
use crate::manager::{Manager, Started};
use crate::model::{Context, Error, ErrorKind, Event, EventKind, ExecutionStatus, Result, STACK, locked};

pub struct Runs {
    log: Log,
    pub stop: Stop,
    threads: Mutex<Threads>,
}

#[derive(Default)]
struct Threads {
    all: Vec<JoinHandle<()>>,
    is_draining: bool,
}

/// Tells when the execution has been stored.
struct Beginning(Sender<Result<()>>);

impl Runs {
    pub fn new(log: Log) -> Self {
        Self { log, stop: Stop::default(), threads: Mutex::default() }
    }

    /// Returns once the execution is stored.
    pub fn launch(&self, manager: &Manager, started: Started) -> Answer<Execution> {
        let (execution, (sender, begun)) = (started.execution().clone(), mpsc::channel());
        let (manager, stop, log, name) =
            (manager.clone(), self.stop.child(), self.log, execution.deployment_id.clone());
        let work = move || {
            let observer = Arc::new(Beginning(sender.clone()));
            let ran = run(&manager, started, observer, stop, &|what| log(&format!("{name}: {what}")));
            sender.send(ran).ok();
        };
        self.spawn(true, work)?;
        let begun = begun.recv().unwrap_or_else(|_| Err(Error::bug()));
        begun.map_err(|error| error.kind(ErrorKind::Internal))?;
        Ok(Execution { status: ExecutionStatus::Started, error: None, ended_at: None, ..execution })
    }

    /// The server waits for `work` before it ends.
    pub fn spawn(&self, is_a_run: bool, work: impl FnOnce() + Send + 'static) -> Answer<()> {
        let mut threads = self.threads();
        if is_a_run && threads.is_draining {
            let message = "the server is shutting down, and starts nothing new";
            return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "service_unavailable_error", message));
        }
        let thread =
            thread::Builder::new().stack_size(STACK).spawn(work).context(|| "cannot start a thread")?;
        threads.all.push(thread);
        Ok(())
    }

    /// Returns what logs the start and the end of a command's run.
    pub fn logger(&self) -> impl Fn(&Progress) + use<> {
        let (log, begun) = (self.log, OnceLock::<(Execution, Instant)>::new());
        move |progress| match (progress, begun.get()) {
            (Progress::Began(beginning), _) => {
                let (execution, _) = begun.get_or_init(|| (beginning.execution.clone(), Instant::now()));
                log(&format!("{}: {}", execution.deployment_id, beginning_of(execution)));
            }
            (Progress::Event(event), Some((Execution { id, deployment_id, workflow_id, .. }, began))) => {
                let status = match event.kind {
                    EventKind::WorkflowSucceeded => ExecutionStatus::Terminated,
                    EventKind::WorkflowFailed => ExecutionStatus::Failed,
                    EventKind::WorkflowCancelled => ExecutionStatus::Cancelled,
                    _ => return,
                };
                let (status, seconds) = (status.shown(), began.elapsed().as_secs_f64());
                log(&format!("{deployment_id}: {workflow_id} {status} in {seconds:.1}s, execution {id}"));
            }
            _ => {}
        }
    }

    /// Goes on with the runs whose server has died.
    pub fn resume_orphans(&self, manager: &Manager) -> Result<()> {
        for orphan in manager.executions().orphaned()?.into_iter().take_while(|_| !self.threads().is_draining)
        {
            let problem = match manager.executions().resume_orphan(&orphan) {
                Ok(Some((manager, started))) => {
                    self.launch(&manager, started).err().map(|failure| failure.message)
                }
                Ok(None) => None,
                Err(error) => Some(headline(&error).to_owned()),
            };
            if let Some(problem) = problem {
                (self.log)(&format!(
                    "{}: cannot go on with execution {}: {problem}",
                    orphan.deployment_id, orphan.id
                ));
            }
        }
        Ok(())
    }

    pub fn drain(&self) {
        self.threads().is_draining = true;
    }

    pub fn are_over(&self) -> bool {
        self.threads().all.is_empty()
    }

    fn threads(&self) -> MutexGuard<'_, Threads> {
        let mut threads = locked(&self.threads);
        threads.all.retain(|thread| !thread.is_finished());
        threads
    }
}

/// Says how it starts and how it ends.
pub fn run(
    manager: &Manager,
    started: Started,
    observer: Arc<dyn Observer>,
    stop: Stop,
    say: &dyn Fn(String),
) -> Result<()> {
    let (Execution { id, workflow_id, .. }, began) = (started.execution().clone(), Instant::now());
    say(beginning_of(started.execution()));
    let finished = manager.executions().run(started.for_a_server(), observer, stop)?;
    let (status, seconds) = (finished.execution.status.shown(), began.elapsed().as_secs_f64());
    let cause = finished.result.err().map(|error| format!(": {}", headline(&error))).unwrap_or_default();
    let found = finished.drift.map(|report| format!(" ({})", report.status().word())).unwrap_or_default();
    say(format!("{workflow_id} {status} in {seconds:.1}s{found}, execution {id}{cause}"));
    Ok(())
}

fn beginning_of(Execution { id, workflow_id, ended_at, .. }: &Execution) -> String {
    format!("{workflow_id} {}, execution {id}", if ended_at.is_some() { "resumed" } else { "started" })
}

pub fn headline(error: &Error) -> &str {
    error.message().lines().next().unwrap_or_default()
}

impl Observer for Beginning {
    fn event(&self, event: &Event) {
        if event.kind == EventKind::WorkflowStarted {
            self.0.send(Ok(())).ok();
        }
    }

    fn instance_ended(&self, _: &InstanceReport) {}
}
