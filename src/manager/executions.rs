//! Starting, resuming and cancelling executions, and reading what they did.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::Manager;
use super::arguments::{self, Arguments, Given};
use super::lock::Lock;
use super::running::Started;
use crate::blueprint::{Plan, Workflow};
use crate::executor::{Deployment, Stop};
use crate::model::{Error, ErrorKind, Event, EventKind, ExecutionStatus, Map, Result};
use crate::store::{Execution, StoredDeployment};
use crate::workflow::{self, Role, TaskGraph};

#[derive(Default)]
pub struct Start {
    pub workflow_id: String,
    pub parameters: Arguments,
    pub allow_custom_parameters: bool,
    /// Apply a node that has untracked resources, or uninstall what other deployments use.
    pub force: bool,
    /// How long to wait for the deployment if it is busy.
    pub longest_wait: Duration,
    /// Ends that wait.
    pub stop: Stop,
}

fn find_workflow<'a>(plan: &'a Plan, id: &str) -> Result<&'a Workflow> {
    plan.workflows
        .get(id)
        .ok_or_else(|| Error::not_found("workflow", id, &plan.workflows.keys().collect::<Vec<_>>()))
}

impl Manager {
    pub fn workflow(&self, deployment: &Deployment, id: &str) -> Result<Workflow> {
        find_workflow(&deployment.plan, id).cloned()
    }

    /// Every check of a run. Returns its tasks, and its parameters with the defaults filled in.
    pub(super) fn build(&self, deployment: &Deployment, start: &Start) -> Result<(TaskGraph, Map)> {
        let workflow = find_workflow(&deployment.plan, &start.workflow_id)?;
        let given = arguments::typed(&start.parameters, &workflow.parameters)?;
        let parameters = workflow.bind(&start.workflow_id, given, start.allow_custom_parameters)?;
        self.check_references(&workflow.parameters, &parameters, deployment)?;
        workflow::check_available(workflow, deployment.subject()).map_err(|error| {
            error.within(format!("`{}` cannot run on `{}`", start.workflow_id, deployment.stored.id))
        })?;
        let graph = workflow::build(workflow, deployment.subject(), &parameters)?;
        if graph.tears_down && !start.force {
            self.check_not_in_use(&deployment.stored)?;
        }
        Ok((graph, parameters))
    }

    pub fn start_execution(&self, stored: &StoredDeployment, start: &Start) -> Result<Started> {
        let lock = self.lock_within(stored, None, start.longest_wait, &start.stop)?;
        self.start_locked(self.load_deployment(stored)?, start, lock)
    }

    pub(super) fn start_locked(&self, deployment: Deployment, start: &Start, lock: Lock) -> Result<Started> {
        let (graph, parameters) = self.build(&deployment, start)?;
        let mut started = self.new_execution(deployment, &start.workflow_id, graph, lock);
        (started.execution.parameters, started.force) = (parameters, start.force);
        Ok(started)
    }

    pub(super) fn new_execution(
        &self,
        deployment: Deployment,
        workflow_id: &str,
        graph: TaskGraph,
        lock: Lock,
    ) -> Started {
        let execution = Execution {
            id: uuid::Uuid::new_v4().to_string(),
            deployment: deployment.stored.key,
            deployment_id: deployment.stored.id.clone(),
            blueprint_id: deployment.stored.blueprint_id.clone(),
            workflow_id: workflow_id.to_owned(),
            is_system: false,
            is_check: graph.role != Role::Plain,
            parameters: Map::new(),
            status: ExecutionStatus::Started,
            error: None,
            created_by: self.user.clone(),
            created_at: Timestamp::now(),
            ended_at: None,
            scheduled_for: None,
        };
        Started { execution, deployment, graph, done: HashSet::new(), force: false, _lock: lock }
    }

    /// Goes on with a failed or cancelled execution, under its own id.
    pub fn resume_execution(&self, id: &str, force: bool) -> Result<Started> {
        let stored = self.deployment_of(&self.execution(id)?)?;
        let lock = self.lock_to_take_over(&stored, Some(id))?;
        let execution = self.execution(id)?;
        if execution.status == ExecutionStatus::Terminated || execution.is_system {
            return Err(Error::new(format!("execution {id} has nothing to resume"))
                .help("start the workflow, or run the command, again"));
        }
        let parameters = execution
            .parameters
            .clone()
            .into_iter()
            .map(|(name, value)| (name, Given::Typed(value)))
            .collect();
        let start = Start {
            workflow_id: execution.workflow_id.clone(),
            parameters,
            allow_custom_parameters: true,
            force,
            ..Start::default()
        };
        let deployment = self.load_deployment(&stored)?;
        let (graph, _) = self.build(&deployment, &start)?;
        // A later run may have undone what this one did. Where instances' states tell what is left, they decide.
        let is_latest = self.store.latest_execution(stored.key)?.is_some_and(|latest| latest.id == id);
        let done = if graph.role == Role::Plain && (is_latest || !graph.follows_states) {
            self.store.succeeded_tasks(id)?
        } else {
            HashSet::new()
        };
        Ok(Started { execution, deployment, graph, done, force, _lock: lock })
    }

    /// Asks the execution's own process to stop it. If that is gone and an engine is not, stops the engine.
    pub fn cancel_execution(&self, id: &str, in_a_hurry: bool) -> Result<Execution> {
        let execution = self.execution(id)?;
        let status = if in_a_hurry { ExecutionStatus::KillCancelling } else { ExecutionStatus::Cancelling };
        if !self.store.request_cancel(id, status)? {
            if self.store.running_tasks(id)?.is_empty() {
                return Err(Error::new(format!("execution {id} has already ended")));
            }
            let deployment = self.deployment_of(&execution)?;
            let (_lock, stop) = (self.lock_to_take_over(&deployment, Some(id))?, Stop::default());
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
            self.store.end_execution(
                id,
                ExecutionStatus::Cancelled,
                self.execution(id)?.error.as_deref(),
                &event,
            )?;
        }
        self.execution(id)
    }

    fn deployment_of(&self, execution: &Execution) -> Result<StoredDeployment> {
        let deployment = self
            .store
            .deployment(&execution.deployment_id)?
            .filter(|found| found.key == execution.deployment);
        deployment.ok_or_else(|| {
            Error::new(format!("the deployment of execution {} has been deleted", execution.id))
        })
    }

    pub fn executions(&self, deployment_id: Option<&str>) -> Result<Vec<Execution>> {
        self.store.executions(
            deployment_id.map(|id| self.deployment(id)).transpose()?.map(|deployment| deployment.key),
        )
    }

    pub fn execution(&self, id: &str) -> Result<Execution> {
        self.store.execution(id)?.ok_or_else(|| {
            Error::new(format!("there is no execution `{id}`"))
                .kind(ErrorKind::NotFound)
                .help("see `kedge executions list`")
        })
    }

    /// In order, leaving out the first `skip`.
    pub fn events(&self, execution: &Execution, skip: usize) -> Result<Vec<Event>> {
        self.store.events(&execution.id, skip)
    }
}
