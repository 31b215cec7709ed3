//! Runs a workflow's tasks in dependency order, as many at once as allowed.
//!
//! What a task does is the operation's business; nothing here knows Terraform. A failure skips what
//! waits for it and lets the rest finish. Each outcome is stored before anything that follows starts.

mod attempt;
mod deployment;
mod host;
mod operation;
mod outlook;
mod rebase;
mod report;
mod runtime;
mod stop;
mod walk;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

pub use deployment::Deployment;
pub use operation::recover;
pub use outlook::{Outlook, fingerprint};
pub use report::{Answered, InstanceReport, Report, Verdict};
pub use runtime::{StoredRuntime, View};
pub use stop::Stop;
pub use walk::run;

use crate::model::{Event, Result};
use crate::plugin::Site;
use crate::store::Store;

/// One execution, shared by all of its tasks.
#[derive(Clone)]
pub struct Job {
    pub execution_id: String,
    pub deployment: Arc<Deployment>,
    pub store: Arc<Store>,
    pub site: Site,
    pub parallelism: usize,
    /// Shared by all executions of this process. An operation holds one while it runs.
    pub slots: Arc<Semaphore>,
    /// From the interrupt of an operation's process to the use of force.
    pub stop_wait: Duration,
    /// The keys of the tasks that an earlier run of the execution has finished.
    pub done: HashSet<String>,
    pub force: bool,
    /// While it only previews.
    pub outlook: Option<Arc<Outlook>>,
    pub observer: Arc<dyn Observer>,
    pub stop: Stop,
}

/// Told what happens, as it happens, from any thread.
pub trait Observer: Send + Sync {
    fn event(&self, event: &Event);

    fn instance_ended(&self, report: &InstanceReport);
}

/// The events are stored all the same.
pub struct Unwatched;

impl Observer for Unwatched {
    fn event(&self, _: &Event) {}

    fn instance_ended(&self, _: &InstanceReport) {}
}

impl Job {
    pub fn emit(&self, event: &Event) -> Result<()> {
        self.observer.event(event);
        self.store.add_event(&self.execution_id, event)
    }
}
