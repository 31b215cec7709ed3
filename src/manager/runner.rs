//! Runs an execution to its end, and records how it ended.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::changes::{Change, ChangeSpec, Positions, PreparedChange, Work};
use super::executions::lock::Lock;
use super::{Executions, Manager, Removed};
use crate::executor::{self, Answered, Deployment, InstanceReport, Job, Observer, PlanContext, Report, Stop};
use crate::home::Retention;
use crate::model::{
    Context, DriftReport, Effect, Error, ErrorKind, Event, EventKind, ExecutionStatus, Foreseen, Level,
    Result, Value,
};
use crate::store::{Execution, StoredPlan};
use crate::workflow::TaskGraph;

const SHORTEST_PLAN_LIFE: SignedDuration = SignedDuration::from_hours(24);
const CANCEL_POLL: Duration = Duration::from_millis(100);

/// This is an execution that has passed its checks and holds its deployment, but has not run anything yet.
pub struct Started {
    pub(super) execution: Execution,
    pub(super) change: Change,
    pub(super) run_kind: RunKind,
    pub(super) _lock: Lock,
}

/// What is done with a change's tasks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RunKind {
    Change,
    Preview,
    /// Only the preparations are run.
    Prepare,
    CheckDrift {
        remediate: bool,
    },
    CheckStatus,
    Heal,
    DryRun,
    /// The tasks are run, and their answers are the result.
    Ask,
    /// The tasks are run, and their answers make a plan.
    Trial,
    EditStates,
}

/// This is an execution that has ended, with its result and what it has produced.
pub struct Finished {
    pub execution: Execution,
    pub instances: Vec<InstanceReport>,
    pub drift: Option<DriftReport>,
    /// This is the plan that the execution has saved, if any.
    pub plan: Option<StoredPlan>,
    /// The revision that it has gone back to by itself.
    pub rolled_back_to: Option<u32>,
    pub has_alerts: bool,
    pub is_resumable: bool,
    /// This is set if the execution has deleted its deployment.
    pub removed: Option<Removed>,
    pub answers: Vec<Answered>,
    /// A sentence for each resource that `state mv` or `state rm` has dealt with.
    pub edited: Vec<String>,
    /// For a Component's deployment, these are as its plan foresees them.
    pub capabilities: Foreseen,
    pub result: Result<()>,
}

/// An execution under way. One that acts on what it finds walks several graphs.
pub(super) struct Runner<'a> {
    pub manager: &'a Manager,
    pub job: Arc<Job>,
    pub author: String,
    pub has_alerts: bool,
    /// Whether it has done more than look.
    pub has_changed: bool,
    pub report: Report,
    pub drift: Option<DriftReport>,
    pub plan: Option<StoredPlan>,
    pub rolled_back_to: Option<u32>,
    pub positions: Positions,
    pub edited: Vec<String>,
    pub capabilities: Foreseen,
}

impl Started {
    pub fn execution(&self) -> &Execution {
        &self.execution
    }

    /// Makes it save the plan of its workflow, and change nothing.
    pub fn only_previewing(self) -> Self {
        let workflow_id = "plan".to_owned();
        let execution = Execution { workflow_id, is_system: true, is_check: true, ..self.execution };
        Self { execution, run_kind: RunKind::Preview, ..self }
    }

    pub(super) fn only_preparing(self) -> Self {
        let execution = Execution {
            workflow_id: "prepare".to_owned(),
            is_system: true,
            is_check: true,
            ..self.execution
        };
        Self { execution, run_kind: RunKind::Prepare, ..self }
    }

    /// Returns the deployment as the execution will leave it defined.
    pub fn deployment(&self) -> &Deployment {
        &self.change.prepared.deployment
    }
}

impl Executions<'_> {
    /// A workflow that fails is a `Finished` too. An error means that the run could not be recorded.
    pub fn run(&self, started: Started, observer: Arc<dyn Observer>, stop: Stop) -> Result<Finished> {
        let Started { execution, mut change, run_kind, _lock } = started;
        if run_kind != RunKind::DryRun {
            self.scopes().bind_to_user(&change.prepared.deployment.stored)?;
        }
        let (id, name) = (&execution.id, &execution.workflow_id);
        let verb = if execution.ended_at.is_some() { "Resuming" } else { "Starting" };
        let begun =
            Event::new(EventKind::WorkflowStarted, None, format!("{verb} '{name}' workflow execution"));
        let positions = Positions::starting_at(self.store.position(execution.deployment)?);
        // This comes first, so that no kill leaves an interrupted change that a rollback does not know of.
        if run_kind == RunKind::Change && !change.needs_a_plan() && change.moves_off_revision() {
            self.changes().note_change_begins(execution.deployment, &change.spec)?;
        }
        let (deletes, force) = (change.spec.deletes_deployment, change.spec.force);
        if let Some(plan) = &change.plan {
            self.store.set_plan_to_apply(id, &plan.id, change.spec.allow_protected)?;
        }
        self.record_beginning(&execution, run_kind, &change, &begun)?;
        // Its workflow and parameters do not say so, and it may be killed before it has stored its change spec.
        if deletes && change.plan.is_none() {
            self.store.set_spec(id, &change.spec)?;
        }
        observer.event(&begun);
        // So that one deployment which hangs cannot hold every slot of a server.
        let parallelism =
            self.home.parallelism.div_ceil(if execution.scheduled_for.is_some() { 2 } else { 1 });
        let deployment = Arc::clone(&change.prepared.deployment);
        let job = Job { parallelism, ..self.job(id, deployment, Arc::clone(&observer), stop)? };
        let mut runner =
            Runner { author: execution.author().to_owned(), ..Runner::new(self, job, positions) };
        let (stored, applies) =
            (change.prepared.deployment.stored.clone(), change.prepared.has(Effect::Applies));
        let mut answers = Vec::new();
        let ran = match run_kind {
            _ if execution.ended_at.is_some() && !runner.rejoin_workers(&mut change.spec) => Ok(()),
            RunKind::Change if matches!(change.spec.work, Work::Repair(_)) => {
                runner.repair_as_planned(change)
            }
            RunKind::Change => runner.change(change),
            RunKind::Preview => runner.plan(change),
            RunKind::Prepare => runner.prepare(&mut change),
            RunKind::CheckDrift { remediate } => runner.check_drift(&change, remediate),
            RunKind::CheckStatus => runner.check_status(&change.prepared.graph),
            RunKind::Heal => runner.heal(&change, &execution.parameters),
            RunKind::DryRun => runner.dry_run(&change, &execution.parameters),
            RunKind::Ask => runner.walk(&change.prepared.graph).map(|given| answers = given),
            RunKind::Trial => runner.walk(&change.prepared.graph).and_then(|given| {
                runner
                    .plan_from(&change, given, &PlanContext::default())
                    .and_then(|plan| runner.save_plan(plan, &change.spec))
            }),
            RunKind::EditStates => runner.edit_states(&mut change),
        };
        let ran = ran.and_then(|()| {
            if runner.has_changed && matches!(run_kind, RunKind::Change | RunKind::Heal) {
                let now = self.deployments().reload(&stored)?;
                runner.show_engines_in_use(&now)?;
                // After a failed apply, the error has said what is left.
                if !(applies && runner.has_failed()) {
                    runner.name_outdated_modules(&now)?;
                }
            }
            if deletes && !runner.has_failed() {
                self.deployments().check_nothing_is_left(&stored)
            } else {
                Ok(())
            }
        });
        let Runner {
            report, has_alerts, drift, plan, rolled_back_to, positions, edited, capabilities, ..
        } = runner;
        let (plan, marked) = self.unscoped().deployments().mark_after(&execution, plan);
        let ran = ran.and(marked);
        let cancelled =
            report.cancelled.then(|| Error::new("the execution was cancelled").kind(ErrorKind::Cancelled));
        let result = Error::all(report.errors.into_iter().chain(ran.err()).chain(cancelled));
        let (status, kind, how) = match &result {
            Ok(()) => (ExecutionStatus::Terminated, EventKind::WorkflowSucceeded, "succeeded"),
            Err(_) if report.cancelled => {
                (ExecutionStatus::Cancelled, EventKind::WorkflowCancelled, "cancelled")
            }
            Err(error) if matches!(error.kind, ErrorKind::NeedsApproval | ErrorKind::Unplanned) => {
                (ExecutionStatus::AwaitingApproval, EventKind::WorkflowCancelled, "stopped for approval")
            }
            Err(_) => (ExecutionStatus::Failed, EventKind::WorkflowFailed, "failed"),
        };
        let ended = Event::new(kind, None, format!("'{name}' workflow execution {how}"));
        let error = result.as_ref().err().map(Error::to_string);
        observer.event(&ended);
        let released = if execution.served > 0 { self.store.release_from_server(id) } else { Ok(()) };
        let recorded = self
            .store
            .end_execution(&execution, positions.at_end, status, error.as_deref(), &ended)
            .and(released);
        if let Err(error) = self.prune(&execution) {
            (self.home.warn)(&format!("cannot delete old reports and events: {error}"));
        }
        let execution = Execution { status, error, ended_at: Some(ended.at), ..execution };
        drop(_lock);
        let result = Error::all(result.err().into_iter().chain(recorded.err()));
        let removed =
            result.and_then(|()| deletes.then(|| self.deployments().remove(&stored, force)).transpose());
        let (removed, result) = match removed {
            Ok(removed) => (removed, Ok(())),
            Err(error) => (None, Err(error)),
        };
        Ok(Finished {
            is_resumable: self.is_resumable(&execution).unwrap_or_default(),
            execution,
            removed,
            answers,
            edited,
            capabilities,
            instances: report.instances,
            has_alerts: has_alerts || drift.is_some(),
            drift,
            plan,
            rolled_back_to,
            result,
        })
    }

    /// What only looks stays out of the audit trail.
    fn record_beginning(
        &self,
        execution: &Execution,
        run_kind: RunKind,
        change: &Change,
        begun: &Event,
    ) -> Result<()> {
        if matches!(
            run_kind,
            RunKind::CheckDrift { remediate: false }
                | RunKind::CheckStatus
                | RunKind::DryRun
                | RunKind::Prepare
        ) {
            return self.store.begin_execution(execution, begun);
        }
        let Execution { id, deployment_id, workflow_id, .. } = execution;
        let action = if execution.ended_at.is_some() { "execution.resume" } else { "execution.start" };
        let repairs = if matches!(run_kind, RunKind::CheckDrift { .. }) { " and repair" } else { "" };
        let plan = change.plan.as_ref().map(|plan| format!(", plan {}", plan.id)).unwrap_or_default();
        let from = change.spec.provenance.as_ref().map(|own| format!(", {own}")).unwrap_or_default();
        let unasked = if execution.served > 1 { ", taken up by a new server" } else { "" };
        let command =
            execution.parameters.get("command").filter(|_| execution.is_system).and_then(Value::as_str);
        let command = command.map(|command| format!(": {command}")).unwrap_or_default();
        self.audited(
            action,
            format!("{deployment_id}/{id} ({workflow_id}{command}{repairs}{plan}{from}{unasked})"),
        )
        .begin_execution(execution, begun)
    }

    fn prune(&self, ended: &Execution) -> Result<()> {
        let Retention { days, checks } = self.home.retention;
        let age = SignedDuration::from_hours(24 * i64::from(days));
        let limit = ended.created_at.checked_sub(age).unwrap_or(Timestamp::MIN);
        self.store.prune_older_than(limit)?;
        // Even with no retention, a plan has to last until somebody can approve it.
        self.store.expire_plans_older_than(limit.min(ended.created_at - SHORTEST_PLAN_LIFE))?;
        self.store.prune_checks(ended.deployment, checks.get())
    }

    pub(super) fn job(
        &self,
        execution_id: &str,
        deployment: Arc<Deployment>,
        observer: Arc<dyn Observer>,
        stop: Stop,
    ) -> Result<Job> {
        let binding = self.store.binding(deployment.stored.key)?;
        Ok(Job {
            execution_id: execution_id.to_owned(),
            deployment,
            store: Arc::new(self.store.within(binding.as_ref())),
            only_tags: binding.map(|scope| scope.tags).unwrap_or_default(),
            machine: self.home.machine.clone(),
            parallelism: self.home.parallelism,
            slots: Arc::clone(&self.slots),
            stop_wait: self.home.stop_wait,
            workers: Arc::clone(&self.home.workers),
            done: HashSet::new(),
            leaving: HashSet::new(),
            force: false,
            accepts_untracked: false,
            plan_context: None,
            nesting: Arc::new(Manager::clone(self)),
            observer,
            stop,
        })
    }

    /// Another process cancels a run by changing its status. A signal or a time-out is stored in the same way,
    /// so that the run is still stopped, and not resumed, if this process dies first.
    async fn relay_cancel(&self, execution_id: &str, stop: &Stop) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(CANCEL_POLL).await;
            match self.store.execution_status(execution_id) {
                Ok(Some(ExecutionStatus::Cancelling)) => stop.request(),
                Ok(Some(ExecutionStatus::KillCancelling)) => stop.hurry(),
                Ok(Some(ExecutionStatus::Started)) if stop.is_requested() => {
                    self.store.request_cancel(execution_id, ExecutionStatus::Cancelling).ok();
                }
                _ => {}
            }
        }
    }
}

impl<'a> Runner<'a> {
    pub fn new(manager: &'a Manager, job: Job, positions: Positions) -> Self {
        Self {
            manager,
            job: Arc::new(job),
            author: manager.user.clone(),
            report: Report::default(),
            has_alerts: false,
            has_changed: false,
            drift: None,
            plan: None,
            rolled_back_to: None,
            positions,
            edited: Vec::new(),
            capabilities: Foreseen::default(),
        }
    }

    /// Makes the graph walks that follow use this change's deployment and options.
    pub fn turn_to(
        &mut self,
        prepared: &PreparedChange,
        spec: &ChangeSpec,
        plan_context: Option<Arc<PlanContext>>,
    ) {
        let (deployment, done) = (Arc::clone(&prepared.deployment), spec.done.clone());
        self.job = Arc::new(Job {
            deployment,
            done,
            leaving: prepared.uninstalled().collect(),
            force: spec.force,
            accepts_untracked: spec.force || spec.accepts_untracked,
            plan_context,
            ..Job::clone(&self.job)
        });
    }

    /// Waits for what workers still run of a resumed execution, and takes the results. Returns false if one failed.
    fn rejoin_workers(&mut self, spec: &mut ChangeSpec) -> bool {
        let (job, finished) = (&self.job, self.manager.executions().rejoin_all(&self.job));
        match finished {
            Ok(keys) => spec.done.extend(keys),
            Err(error) if job.stop.is_requested() => {
                self.report.cancelled = true;
                self.report.errors.extend(error.after_first());
            }
            Err(error) => self.report.errors.push(error),
        }
        !self.has_failed()
    }

    pub fn has_failed(&self) -> bool {
        !self.report.errors.is_empty() || self.report.cancelled
    }

    pub fn warn(&self, text: &str) -> Result<()> {
        self.job.emit(&Event::new(EventKind::Log(Level::Warning), None, text))
    }

    pub fn walk(&mut self, graph: &TaskGraph) -> Result<Vec<Answered>> {
        if !self.has_changed && graph.changes_the_deployment() {
            self.job.store.overtake_others(self.job.deployment.stored.key, &self.job.execution_id)?;
            self.has_changed = true;
        }
        if graph.replaces_a_state() {
            self.job.store.overtake_uninstalls(self.job.deployment.stored.key, &self.job.execution_id)?;
        }
        let executions = self.manager.executions();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        let (report, answers) = runtime.context(|| "cannot start")?.block_on(async {
            tokio::select! {
                ended = executor::run(Arc::clone(&self.job), graph) => ended,
                never = executions.relay_cancel(&self.job.execution_id, &self.job.stop) => match never {},
            }
        });
        self.report.extend(report);
        Ok(answers)
    }
}
