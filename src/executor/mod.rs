//! Runs a workflow's tasks in dependency order, as many at once as allowed.
//!
//! What a task does is the operation's business; nothing here knows Terraform. A failure skips what
//! waits for it and lets the rest finish. Each outcome is stored before anything that follows starts.

mod attempt;
mod changed_reads;
mod deployment;
mod host;
mod nesting;
mod operation;
mod outer_plan;
mod plan_context;
mod poststart;
mod rebase;
mod recovery;
mod remote;
mod report;
mod restricted;
mod runtime;
mod stop;
mod upstream;
mod walk;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;

pub use deployment::Deployment;
pub use nesting::{NestedCall, Nesting};
pub use outer_plan::{CAPABILITIES, DEPLOYMENT, OuterPlan};
pub use plan_context::{PLAN_SEPARATELY, PlanContext, fingerprint};
pub use recovery::{await_worker, recover};
pub use remote::{WORKER_TAG, Workers, let_go_of_what_only_looks};
pub use report::{Answered, InstanceOutcome, InstanceReport, Report};
pub use restricted::RestrictedTexts;
pub use runtime::{StoredRuntime, View};
pub use stop::Stop;
pub use upstream::is_own_note;
pub use walk::run;

use crate::model::{Event, EventKind, Level, Result, locked};
use crate::plugin::Machine;
use crate::store::Store;

/// One execution, shared by all of its tasks.
#[derive(Clone)]
pub struct Job {
    pub execution_id: String,
    pub deployment: Arc<Deployment>,
    pub store: Arc<Store>,
    pub machine: Machine,
    pub workers: Arc<Workers>,
    /// If there are any, every operation runs on a worker with one of these tags.
    pub only_tags: Vec<String>,
    pub parallelism: usize,
    /// All executions of this process share these. An operation holds one while it runs, but not while it waits for a
    /// retry.
    pub slots: Arc<Semaphore>,
    /// This is the time from the interrupt of an operation's process to the use of force.
    pub stop_wait: Duration,
    /// The keys of the tasks that an earlier run of the execution has finished.
    pub done: HashSet<String>,
    /// The ids of the instances that the change uninstalls, for good or to install them again.
    pub leaving: HashSet<String>,
    pub force: bool,
    pub accepts_untracked: bool,
    /// This is set while the execution only plans.
    pub plan_context: Option<Arc<PlanContext>>,
    pub nesting: Arc<dyn Nesting>,
    pub observer: Arc<dyn Observer>,
    pub stop: Stop,
}

/// An observer is told what happens, as it happens, from any thread.
pub trait Observer: Send + Sync {
    fn event(&self, event: &Event);

    fn instance_ended(&self, report: &InstanceReport);
}

/// An observer that ignores everything. The events are stored all the same.
pub struct Unwatched;

impl Observer for Unwatched {
    fn event(&self, _: &Event) {}

    fn instance_ended(&self, _: &InstanceReport) {}
}

/// Gathers the warnings about nodes, each with its node's id.
#[derive(Default)]
pub struct Warnings(Mutex<Vec<(String, String)>>);

impl Warnings {
    pub fn take(&self) -> Vec<(String, String)> {
        std::mem::take(&mut locked(&self.0))
    }
}

impl Observer for Warnings {
    fn event(&self, event: &Event) {
        if let (EventKind::Log(Level::Warning), Some(origin)) = (event.kind, &event.origin) {
            locked(&self.0).push((origin.node_id.clone(), event.message.clone()));
        }
    }

    fn instance_ended(&self, _: &InstanceReport) {}
}

impl Job {
    /// Returns `None` if the instance's operations run in this process.
    fn tag_of(&self, instance: usize) -> Option<&str> {
        self.tag_in(&self.deployment, instance)
    }

    pub fn tag_in<'a>(&'a self, deployment: &'a Deployment, instance: usize) -> Option<&'a str> {
        let usual = self.workers.tag_of(&deployment.topology, deployment.node(instance));
        let Some(first) = self.only_tags.first() else { return usual };
        usual.filter(|usual| self.only_tags.iter().any(|tag| tag == usual)).or(Some(first))
    }

    pub fn emit(&self, event: &Event) -> Result<()> {
        self.observer.event(event);
        self.store.add_event(&self.execution_id, event)
    }
}
