//! Goes on with an execution that did not complete, unless that could undo newer work.

use super::lock::Lock;
use super::recovery::was_interrupted;
use crate::manager::arguments::{self, Given};
use crate::manager::changes::{ChangeSpec, Work};
use crate::manager::runner::{RunKind, Started};
use crate::manager::{Executions, Start};
use crate::model::{Error, ExecutionStatus, Result};
use crate::store::{Execution, StoredDeployment};
use crate::workflow::ALLOW_PROTECTED;

/// What a resume builds its tasks from.
enum Remainder {
    /// The execution's workflow and parameters.
    Workflow,
    ChangeSpec(Box<ChangeSpec>),
    /// It was killed before it had begun to apply this.
    Plan {
        id: String,
        allow_protected: bool,
    },
}

impl Executions<'_> {
    /// Goes on with a failed or cancelled execution, under its own id.
    pub fn resume(&self, id: &str, how: &Start) -> Result<Started> {
        let found = self.get(id)?;
        let (id, stored) = (found.id.as_str(), self.deployment_of(&found)?);
        let lock = self.locks().lock_to_take_over(&stored, Some(id))?;
        let execution = self.get(id)?;
        let remainder = self.remainder(&execution)??;
        let mut started = self.start_remainder(&stored, &execution, remainder, how, lock)?;
        if started.run_kind == RunKind::Change {
            started.change.spec.done.extend(self.store.succeeded_tasks(id)?);
        }
        let resumed_by = Some(self.user.clone());
        Ok(Started { execution: Execution { served: 0, resumed_by, ..execution }, ..started })
    }

    /// Resumes despite untracked resources, and unlike `force`, lifts no other guard.
    pub fn resume_despite_untracked(&self, id: &str) -> Result<Started> {
        let mut started = self.resume(id, &Start::default())?;
        started.change.spec.accepts_untracked = true;
        Ok(started)
    }

    /// Whether it was cut short, and `resume_execution` would go on with it.
    pub fn is_resumable(&self, execution: &Execution) -> Result<bool> {
        Ok(matches!(execution.status, ExecutionStatus::Failed | ExecutionStatus::Cancelled)
            && self.deployment_of(execution).is_ok()
            && self.remainder(execution)?.is_ok())
    }

    /// Whether it has been killed, and a resume would go on under the plan that it was applying.
    pub(in crate::manager) fn may_go_on(&self, id: &str) -> Result<bool> {
        let Some(execution) = self.store.execution(id)? else { return Ok(false) };
        Ok(was_interrupted(&execution) && self.is_resumable(&execution)?)
    }

    /// The inner error says why there is none.
    fn remainder(&self, execution: &Execution) -> Result<Result<Remainder>> {
        let Execution { id, deployment_id, .. } = execution;
        let nothing = |help| Err(Error::new(format!("execution {id} has nothing to resume")).help(help));
        if execution.status == ExecutionStatus::Terminated || execution.is_system || execution.is_dry_run {
            return Ok(nothing("start the workflow, or run the command, again"));
        }
        if let Some(outer) = execution.part_of.as_ref().filter(|_| self.nest.is_none()) {
            return Ok(Err(Error::new(format!("execution {id} is part of execution {outer}"))
                .help(format!("resume that: kedge executions resume {outer}"))));
        }
        if let Some(later) = self.store.overtaken_by(id)? {
            let workflow = self.get(&later)?.workflow_id;
            return Ok(Err(Error::new(format!(
                "execution {id} cannot be resumed: execution {later} ({workflow}) has changed `{deployment_id}` since"
            ))
            .help("a resume could undo that. If it is still wanted, start the workflow, or run the command, again")));
        }
        Ok(match (self.store.spec::<ChangeSpec>(id)?, self.store.plan_to_apply(id)?) {
            (Some(spec), _) if !matches!(spec.work, Work::Nothing) => Ok(Remainder::ChangeSpec(spec.into())),
            (None, None) => Ok(Remainder::Workflow),
            (_, Some((id, allow_protected))) if was_interrupted(execution) => {
                Ok(Remainder::Plan { id, allow_protected })
            }
            _ => nothing("it changed nothing, or was rolled back: run the command again"),
        })
    }

    fn start_remainder(
        &self,
        stored: &StoredDeployment,
        execution: &Execution,
        remainder: Remainder,
        how: &Start,
        lock: Lock,
    ) -> Result<Started> {
        let (deployment, asked) = (self.deployments().reload(stored)?, how.spec(Work::Nothing)?);
        let with = |earlier| Start {
            parameters: [earlier, how.parameters.clone()].concat(),
            force: how.force,
            rollback_on_failure: how.rollback_on_failure,
            ..Start::default()
        };
        match remainder {
            Remainder::Workflow => {
                let start = Start {
                    workflow_id: execution.workflow_id.clone(),
                    allow_custom_parameters: true,
                    ..with(arguments::already_typed(&execution.parameters))
                };
                self.start_locked(deployment, &start, lock)
            }
            Remainder::ChangeSpec(spec) => {
                let allow_protected = spec.allow_protected || asked.allow_protected;
                // An update builds its tasks from what is done.
                let done = &spec.done | &self.store.succeeded_tasks(&execution.id)?;
                let spec = ChangeSpec { force: asked.force, allow_protected, done, ..*spec };
                self.start_change(deployment, spec, false, how, lock)
            }
            Remainder::Plan { id, allow_protected } => {
                // It may have reserved the plan just before the kill.
                self.store.amend_plan(&id, |plan| {
                    plan.execution_id.take_if(|taken_by| *taken_by == execution.id);
                    Ok(())
                })?;
                // An apply takes the lock itself, and then finds out whether its plan still holds.
                drop(lock);
                let allowance = allow_protected.then(|| (ALLOW_PROTECTED.into(), Given::Typed(true.into())));
                let started = self.plans().start_apply(&id, &with(allowance.into_iter().collect()))?;
                self.store.amend_plan(&id, |plan| {
                    plan.details.tried_by = Some(execution.id.clone());
                    Ok(())
                })?;
                Ok(started)
            }
        }
    }
}
