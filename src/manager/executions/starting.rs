//! Starts and resumes executions: every check of a run, up to where it holds its deployment.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lock::Lock;
use crate::blueprint::Workflow;
use crate::executor::{Deployment, Stop};
use crate::manager::Executions;
use crate::manager::arguments::{self, Arguments, Given};
use crate::manager::changes::{Change, ChangeSpec, PreparedChange, Work, directed};
use crate::manager::runner::{RunKind, Started};
use crate::model::{Error, ExecutionStatus, Map, Reason, Result, Value};
use crate::store::{Execution, StoredDeployment};
use crate::workflow::{self, ALLOW_PROTECTED, BuiltWorkflow, GraphKind, TaskGraph};

/// This is a request to run a workflow, with its parameters and options.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    pub workflow_id: String,
    #[serde(with = "arguments::as_written")]
    pub parameters: Arguments,
    pub allow_custom_parameters: bool,
    /// Go on despite untracked resources, or uninstall what other deployments use.
    pub force: bool,
    pub rollback_on_failure: bool,
    pub is_dry_run: bool,
    /// How long to wait for the deployment if it is busy.
    pub longest_wait: Duration,
    /// A stop ends that wait.
    #[serde(skip)]
    pub stop: Stop,
}

impl Start {
    pub fn drift_check(remediate: bool) -> Self {
        let parameters = remediate.then(|| ("remediate".into(), Given::Typed(true.into())));
        Self {
            workflow_id: "check_drift".to_owned(),
            parameters: parameters.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Makes the spec of a change that is no workflow, and so has no other parameter.
    pub(in crate::manager) fn spec(&self, work: Work) -> Result<ChangeSpec> {
        let others = self.parameters.iter().filter(|(name, _)| name.text != ALLOW_PROTECTED);
        Error::all(others.map(|(name, _)| Error::not_found("parameter", &name.text, &[ALLOW_PROTECTED])))?;
        Ok(ChangeSpec {
            force: self.force,
            allow_protected: self.allows_protected()?,
            ..ChangeSpec::of(work)
        })
    }

    fn allows_protected(&self) -> Result<bool> {
        let flag = match self.parameters.iter().rfind(|(name, _)| name.text == ALLOW_PROTECTED) {
            None => Some(false),
            Some((_, Given::Typed(value))) => value.as_bool(),
            Some((_, Given::Text(text))) => text.to_lowercase().parse().ok(),
        };
        flag.ok_or_else(|| Error::new(format!("`{ALLOW_PROTECTED}` must be true or false")))
    }
}

impl Executions<'_> {
    pub fn workflow(&self, deployment: &Deployment, id: &str) -> Result<Workflow> {
        let workflows = &deployment.topology.workflows;
        workflows.get(id).cloned().ok_or_else(|| {
            match id {
                "run_infracost" => Error::new("the workflow `run_infracost` is not supported")
                    .help("run infracost before kedge"),
                _ => Error::not_found("workflow", id, &workflows.keys().collect::<Vec<_>>()),
            }
            .because(Reason::UnknownWorkflow)
        })
    }

    /// The workflow's parameters, checked and with the defaults filled in.
    pub(in crate::manager) fn bind(&self, deployment: &Deployment, start: &Start) -> Result<Map> {
        let workflow = self.workflow(deployment, &start.workflow_id)?;
        let mut given = arguments::typed(&start.parameters, &workflow.parameters).map_err(in_parameters)?;
        given.remove(ALLOW_PROTECTED);
        self.scopes().check_parameters(&workflow, &given)?;
        let mut parameters =
            workflow.bind(&start.workflow_id, given, start.allow_custom_parameters).map_err(in_parameters)?;
        crate::plugin::mark_parameters(
            &mut parameters,
            &self.store.sensitive_variables(deployment.stored.key)?,
        );
        // A reload fetches its source again, so what was read of it before may no longer hold.
        crate::plugin::mark_undecided_parameters(&mut parameters, &deployment.topology, &[]);
        self.deployments()
            .check_references(&workflow.parameters, &parameters, deployment)
            .map_err(in_parameters)?;
        parameters.extend(start.allows_protected()?.then(|| (ALLOW_PROTECTED, Value::from(true))));
        Ok(parameters)
    }

    /// Every check of a run. Returns the built workflow and its parameters.
    pub(in crate::manager) fn build(
        &self,
        deployment: &Deployment,
        start: &Start,
    ) -> Result<(BuiltWorkflow, Map)> {
        let (workflow, parameters) =
            (self.workflow(deployment, &start.workflow_id)?, self.bind(deployment, start)?);
        workflow::check_available(&workflow, deployment.subject()).map_err(|error| {
            error
                .within(format!("`{}` cannot run on `{}`", start.workflow_id, deployment.stored.id))
                .because(Reason::UnavailableWorkflow)
        })?;
        let built = workflow::build(&workflow, deployment.subject(), &parameters).map_err(in_parameters)?;
        let tears_down = match &built {
            BuiltWorkflow::Tasks(graph) => graph.tears_down,
            BuiltWorkflow::Reinstall(_) => true,
            BuiltWorkflow::Scale(_) => false,
        };
        if tears_down && !start.force {
            self.deployments().check_not_in_use(&deployment.stored)?;
        }
        Ok((built, parameters))
    }

    /// Locks the deployment, and reads it as it is then.
    pub(in crate::manager) fn take(
        &self,
        stored: &StoredDeployment,
        start: &Start,
    ) -> Result<(Lock, Deployment)> {
        let lock = self.locks().lock_within(stored, None, start.longest_wait, &start.stop)?;
        let deployment = self.deployments().reload(stored)?;
        self.scopes().check_may_run(&deployment).map(|()| (lock, deployment))
    }

    pub fn start(&self, stored: &StoredDeployment, start: &Start) -> Result<Started> {
        let (lock, deployment) = self.take(stored, start)?;
        self.start_locked(deployment, start, lock)
    }

    pub(in crate::manager) fn start_locked(
        &self,
        deployment: Deployment,
        start: &Start,
        lock: Lock,
    ) -> Result<Started> {
        self.scopes().check_may_run(&deployment)?;
        let (built, parameters) = self.build(&deployment, start)?;
        let workflow = self.workflow(&deployment, &start.workflow_id)?;
        workflow::check_has_work(&workflow, &built, &deployment.stored.id)?;
        let execution = self.new_execution(&deployment.stored, &start.workflow_id);
        let work = Work::Workflow { id: start.workflow_id.clone(), parameters: parameters.clone() };
        let mut spec = ChangeSpec {
            force: start.force,
            allow_protected: start.allows_protected()?,
            name: Some(start.workflow_id.clone()),
            ..ChangeSpec::of(work)
        };
        let prepared = match built {
            BuiltWorkflow::Tasks(graph) => {
                directed(PreparedChange { deployment: Arc::new(deployment), graph, merged: None }, &spec)
            }
            BuiltWorkflow::Reinstall(update) => {
                spec.work = Work::Update { update, definition: None, back_to: None };
                self.changes().prepare_change(deployment, &spec)?
            }
            BuiltWorkflow::Scale(scale) => {
                (spec.work, spec.undo) = self.changes().scale_work(&deployment, *scale)?;
                self.changes().prepare_change(deployment, &spec)?
            }
        };
        let run_kind = match prepared.graph.role {
            _ if start.is_dry_run => RunKind::DryRun,
            GraphKind::Plain => RunKind::Change,
            GraphKind::Preview => RunKind::Preview,
            GraphKind::CheckDrift { remediate } => RunKind::CheckDrift { remediate },
            GraphKind::CheckStatus => RunKind::CheckStatus,
            GraphKind::Heal => RunKind::Heal,
        };
        if matches!(run_kind, RunKind::Change | RunKind::Heal) {
            self.components().check_may_change(&prepared.deployment.stored, &spec)?;
            if workflow::only_stops(&workflow) && !start.force {
                self.components().check_destroys_no_child(&prepared)?;
            }
        }
        let execution = Execution {
            parameters,
            is_check: run_kind != RunKind::Change,
            is_dry_run: start.is_dry_run,
            ..execution
        };
        let change = Change { spec, prepared, plan: None, rolls_back: start.rollback_on_failure };
        Ok(Started { execution, change, run_kind, _lock: lock })
    }

    pub(in crate::manager) fn start_change(
        &self,
        current: Deployment,
        spec: ChangeSpec,
        only_previews: bool,
        start: &Start,
        lock: Lock,
    ) -> Result<Started> {
        if !only_previews {
            self.components().check_may_change(&current.stored, &spec)?;
        }
        let mut prepared = self.changes().prepare_change(current, &spec)?;
        self.scopes().check_may_run(&prepared.deployment)?;
        prepared
            .graph
            .notes
            .extend(self.changes().note_on_unfinished(prepared.deployment.stored.key, &spec)?);
        let started = Started {
            execution: self.new_execution(&prepared.deployment.stored, spec.workflow_id()),
            change: Change { spec, prepared, plan: None, rolls_back: start.rollback_on_failure },
            run_kind: RunKind::Change,
            _lock: lock,
        };
        Ok(if only_previews { started.only_previewing() } else { started })
    }

    /// Starts tasks of kedge's own as an execution, so that they hold the deployment and are recovered like any other.
    pub(in crate::manager) fn start_own(
        &self,
        name: &str,
        deployment: Deployment,
        graph: TaskGraph,
        spec: ChangeSpec,
        lock: Lock,
    ) -> Started {
        let execution = Execution { is_system: true, ..self.new_execution(&deployment.stored, name) };
        let prepared = PreparedChange { deployment: Arc::new(deployment), graph, merged: None };
        let change = Change { spec, prepared, plan: None, rolls_back: false };
        Started { execution, change, run_kind: RunKind::Change, _lock: lock }
    }

    pub(in crate::manager) fn new_execution(
        &self,
        deployment: &StoredDeployment,
        workflow_id: &str,
    ) -> Execution {
        Execution {
            id: uuid::Uuid::new_v4().to_string(),
            deployment: deployment.key,
            deployment_id: deployment.id.clone(),
            blueprint_id: deployment.blueprint_id.clone(),
            workflow_id: workflow_id.to_owned(),
            is_system: false,
            is_check: false,
            is_dry_run: false,
            served: 0,
            parameters: Map::new(),
            status: ExecutionStatus::Started,
            error: None,
            created_by: self.user.clone(),
            resumed_by: None,
            part_of: self.nest.as_ref().map(|nest| nest.part_of.clone()),
            created_at: Timestamp::now(),
            ended_at: None,
            scheduled_for: None,
        }
    }
}

fn in_parameters(error: Error) -> Error {
    error.because(Reason::WrongParameters)
}
