//! Executions: starting, resuming, cancelling and reading them, the deployment's lock, and recovery after a crash.

mod dependents;
pub(super) mod lock;
mod orphans;
mod recovery;
mod resuming;
pub(super) mod starting;

pub(super) use recovery::has_gone_wrong;

use super::Executions;
use crate::executor::Stop;
use crate::model::{Error, ErrorKind, Event, EventKind, ExecutionStatus, Result};
use crate::store::{Execution, ExecutionFilter, Identified, Page, StoredDeployment, Window};

impl Executions<'_> {
    /// Asks the execution's own process to stop it. If that is gone and an engine is not, stops the engine.
    pub fn cancel(&self, id: &str, in_a_hurry: bool) -> Result<Execution> {
        let execution = self.get(id)?;
        let id = execution.id.as_str();
        let status = if in_a_hurry { ExecutionStatus::KillCancelling } else { ExecutionStatus::Cancelling };
        let (deployment_id, how) = (&execution.deployment_id, if in_a_hurry { ", killed" } else { "" });
        let subject = format!("{deployment_id}/{id} ({}{how})", execution.workflow_id);
        if !self.audited("execution.cancel", &subject).request_cancel(id, status)? {
            if self.store.running_tasks(id)?.is_empty() {
                return Err(Error::new(format!("execution {id} has already ended")));
            }
            let deployment = self.deployment_of(&execution)?;
            let (_lock, stop) = (self.locks().lock_to_take_over(&deployment, Some(id))?, Stop::default());
            if in_a_hurry {
                stop.hurry()
            } else {
                stop.request()
            }
            self.settle(&deployment, &stop)?;
            let event = Event::new(
                EventKind::WorkflowCancelled,
                None,
                format!("'{}' workflow execution cancelled", execution.workflow_id),
            );
            self.audited("execution.cancel", &subject).end_execution(
                &execution,
                None,
                ExecutionStatus::Cancelled,
                self.get(id)?.error.as_deref(),
                &event,
            )?;
        }
        self.get(id)
    }

    pub(super) fn deployment_of(&self, execution: &Execution) -> Result<StoredDeployment> {
        let deployment = self
            .store
            .deployment(&execution.deployment_id)?
            .filter(|found| found.key == execution.deployment);
        deployment.ok_or_else(|| {
            Error::new(format!("the deployment of execution {} has been deleted", execution.id))
        })
    }

    pub fn list(&self, deployment_id: Option<&str>) -> Result<Vec<Execution>> {
        self.store.executions(
            deployment_id.map(|id| self.deployments().get(id)).transpose()?.map(|deployment| deployment.key),
        )
    }

    pub fn page(&self, filter: &ExecutionFilter, window: Window) -> Result<Page<Execution>> {
        self.store.page_of_executions(filter, window)
    }

    pub fn page_of_events(&self, execution: &Execution, window: Window) -> Result<Page<Event>> {
        self.store.page_of_events(&execution.id, window)
    }

    pub fn count(&self) -> Result<Vec<(ExecutionStatus, u32)>> {
        self.store.count_executions()
    }

    /// `id` may be only the start of one.
    pub fn get(&self, id: &str) -> Result<Execution> {
        self.store.execution(&self.store.whole_id(Identified::Execution, id)?)?.ok_or_else(|| {
            Error::new(format!("there is no execution `{id}`"))
                .kind(ErrorKind::NotFound)
                .help("see `kedge executions list`")
        })
    }

    /// Returns the events in order, leaving out the first `skip`.
    pub fn events(&self, execution: &Execution, skip: usize) -> Result<Vec<Event>> {
        self.store.events(&execution.id, skip)
    }
}
