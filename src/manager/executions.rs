//! Running workflows, and reading what they did.

use std::sync::Arc;

use jiff::Timestamp;

use super::Manager;
use super::arguments::{self, Arguments};
use super::lock::Lock;
use crate::blueprint::{Plan, Workflow};
use crate::executor::{self, Deployment, InstanceReport, Job, Observer, Stop};
use crate::model::{Error, ErrorKind, Event, EventKind, ExecutionStatus, Level, Map, Result};
use crate::store::{Execution, StoredDeployment};
use crate::workflow::{self, TaskGraph};

pub struct Start {
    pub workflow_id: String,
    pub parameters: Arguments,
    pub allow_custom_parameters: bool,
    /// Uninstall even what other deployments use.
    pub force: bool,
}

/// An execution that has passed its checks and holds its deployment, but has not run anything yet.
pub struct Started {
    execution: Execution,
    deployment: Deployment,
    graph: TaskGraph,
    _lock: Lock,
}

pub struct Finished {
    pub execution: Execution,
    pub instances: Vec<InstanceReport>,
    pub result: Result<()>,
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
        let lock = self.lock(stored)?;
        let deployment = self.load_deployment(stored)?;
        let (graph, parameters) = self.build(&deployment, start)?;
        let execution = Execution {
            id: uuid::Uuid::new_v4().to_string(),
            deployment: stored.key,
            deployment_id: stored.id.clone(),
            blueprint_id: stored.blueprint_id.clone(),
            workflow_id: start.workflow_id.clone(),
            parameters,
            status: ExecutionStatus::Started,
            error: None,
            created_by: self.user.clone(),
            created_at: Timestamp::now(),
            ended_at: None,
        };
        Ok(Started { execution, deployment, graph, _lock: lock })
    }

    /// A workflow that fails is a `Finished` too. An error means that the run could not be recorded.
    pub async fn run_execution(
        &self,
        started: Started,
        observer: Arc<dyn Observer>,
        stop: Stop,
    ) -> Result<Finished> {
        let Started { execution, deployment, graph, _lock } = started;
        let name = &execution.workflow_id;
        let begun =
            Event::new(EventKind::WorkflowStarted, None, format!("Starting '{name}' workflow execution"));
        self.store.add_execution(&execution, &begun)?;
        observer.event(&begun);
        let job = Job {
            execution_id: execution.id.clone(),
            deployment,
            store: Arc::clone(&self.store),
            site: self.home.site.clone(),
            parallelism: self.home.parallelism,
            observer: Arc::clone(&observer),
            stop,
        };
        for note in &graph.notes {
            job.emit(&Event::new(EventKind::Log(Level::Warning), None, note))?;
        }

        let report = executor::run(Arc::new(job), &graph).await;
        let cancelled =
            report.cancelled.then(|| Error::new("the execution was cancelled").kind(ErrorKind::Cancelled));
        let result = Error::all(report.errors.into_iter().chain(cancelled));
        let (status, kind, how) = match &result {
            Ok(()) => (ExecutionStatus::Terminated, EventKind::WorkflowSucceeded, "succeeded"),
            Err(_) if report.cancelled => {
                (ExecutionStatus::Cancelled, EventKind::WorkflowCancelled, "cancelled")
            }
            Err(_) => (ExecutionStatus::Failed, EventKind::WorkflowFailed, "failed"),
        };
        let ended = Event::new(kind, None, format!("'{name}' workflow execution {how}"));
        let error = result.as_ref().err().map(Error::to_string);
        observer.event(&ended);
        let recorded = self.store.end_execution(&execution.id, status, error.as_deref(), &ended);
        Ok(Finished {
            execution: Execution { status, error, ended_at: Some(ended.at), ..execution },
            instances: report.instances,
            result: Error::all(result.err().into_iter().chain(recorded.err())),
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

impl Started {
    pub fn execution(&self) -> &Execution {
        &self.execution
    }
}
