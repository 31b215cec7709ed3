//! Tidies up after a kedge that died in the middle of a run. Every command does this first.

use std::sync::Arc;

use crate::executor::{self, Job, Stop, Warnings};
use crate::manager::Executions;
use crate::model::{
    Context, Error, ErrorKind, Event, EventKind, ExecutionStatus, Instance, Level, Result, TaskId,
};
use crate::plugin;
use crate::store::{Execution, RunningTask, StoredDeployment};

pub(super) const INTERRUPTED: &str = "interrupted: the kedge that ran it ended first";

/// Whether it has failed because its kedge died.
pub(super) fn was_interrupted(execution: &Execution) -> bool {
    execution.status == ExecutionStatus::Failed
        && execution.error.as_ref().is_some_and(|error| error.starts_with(INTERRUPTED))
}

/// Whether it has failed for more than the death of its kedge.
pub fn has_gone_wrong(execution: &Execution) -> bool {
    execution.error.as_deref().is_some_and(|error| error != INTERRUPTED)
}

impl Executions<'_> {
    /// What goes wrong here is told, and does not stop the command that the user asked for.
    pub fn recover(&self) {
        let settle_all = || -> Result<()> {
            for execution in self.store.unsettled_executions(None)? {
                // Whoever has the gate is doing this already.
                let tried = self.locks().try_lock_unless_gated(execution.deployment)?;
                let is_ownerless = tried.as_ref().is_some_and(|tried| tried.lock.is_some());
                if let Some(deployment) =
                    self.store.deployment(&execution.deployment_id)?.filter(|_| is_ownerless)
                {
                    self.settle(&deployment, &Stop::default())?;
                }
            }
            Ok(())
        };
        if let Err(error) = settle_all() {
            (self.home.warn)(&format!("cannot tidy up after an interrupted run: {error}"));
        }
    }

    /// The caller must hold the deployment's lock, so that no execution of it has a live owner.
    /// Returns the id of one whose engine is still running. `stop` stops such an engine instead.
    pub(in crate::manager) fn settle(
        &self,
        deployment: &StoredDeployment,
        stop: &Stop,
    ) -> Result<Option<String>> {
        let mut still_running = None;
        for execution in self.store.unsettled_executions(Some(deployment.key))? {
            let id = &execution.id;
            if execution.status.is_active()
                && let Err(error) = self.note_interrupted_preparations(deployment, id)
            {
                (self.home.warn)(&format!("cannot tidy up after execution {id}: {error}"));
            }
            let (its_stop, is_cancelling) = (stop.child(), self.note_ownerless(&execution)?);
            match execution.status {
                ExecutionStatus::Cancelling => its_stop.request(),
                ExecutionStatus::KillCancelling => its_stop.hurry(),
                _ => {}
            }
            let warnings = Arc::new(Warnings::default());
            let job = self.unscoped().executions().job(
                id,
                Arc::new(self.deployments().reload(deployment)?),
                warnings.clone(),
                its_stop,
            )?;
            executor::let_go_of_what_only_looks(&self.store, id)?;
            // A server that is starting cannot hear a worker yet, so that is only told to stop.
            let recover = |task: &RunningTask| executor::recover(&job, task, stop.is_requested());
            let results = at_once(&self.store.running_tasks(id)?, recover);
            for result in results {
                match result {
                    Err(error) if error.kind == ErrorKind::Busy => still_running = Some(id.clone()),
                    Err(error) => {
                        (self.home.warn)(&format!("cannot store what execution {id} left: {error}"))
                    }
                    Ok(()) => {}
                }
            }
            if is_cancelling {
                self.end_cancel(&execution, still_running.as_ref() == Some(id))?;
            }
            let warnings = warnings.take().into_iter().map(|(node, text)| format!("node `{node}`: {text}"));
            let warnings = warnings.collect::<Vec<_>>().join("\n");
            if !warnings.is_empty() {
                (self.home.warn)(&warnings);
                self.store.set_execution_error(
                    id,
                    &format!("{}\n{warnings}", execution.error.as_deref().unwrap_or(INTERRUPTED)),
                )?;
            }
        }
        Ok(still_running)
    }

    /// Ends one that was running as failed. Returns true for one that was being cancelled: that is not over
    /// until its engines have stopped.
    fn note_ownerless(&self, execution: &Execution) -> Result<bool> {
        let Execution { id, workflow_id, deployment_id, status, .. } = execution;
        if *status == ExecutionStatus::Started {
            let event = Event::new(EventKind::WorkflowFailed, None, INTERRUPTED);
            self.store.end_execution(execution, None, ExecutionStatus::Failed, Some(INTERRUPTED), &event)?;
            let next = if execution.is_system || execution.part_of.is_some() {
                String::new()
            } else {
                format!(" To go on: kedge executions resume {id}")
            };
            (self.home.warn)(&format!("the {workflow_id} of `{deployment_id}` was interrupted.{next}"));
        } else if status.is_active() {
            let text = "was being cancelled when its kedge ended: stopping what it has left running";
            (self.home.warn)(&format!("the {workflow_id} of `{deployment_id}` {text}"));
            self.store.add_event(id, &Event::new(EventKind::Log(Level::Info), None, format!("It {text}")))?;
        }
        Ok(status.is_active() && *status != ExecutionStatus::Started)
    }

    fn end_cancel(&self, execution: &Execution, worker_goes_on: bool) -> Result<()> {
        let Execution { id, workflow_id, deployment_id, .. } = execution;
        let outcome = if worker_goes_on { "its worker is told to stop" } else { "nothing of it is running" };
        let text = format!("'{workflow_id}' workflow execution cancelled, and {outcome}");
        let event = Event::new(EventKind::WorkflowCancelled, None, text);
        self.store.end_execution(execution, None, ExecutionStatus::Cancelled, Some(INTERRUPTED), &event)?;
        (self.home.warn)(&format!(
            "the {workflow_id} of `{deployment_id}` is cancelled, and {outcome}: execution {id}"
        ));
        Ok(())
    }

    /// A preparation is not stored as a task, yet it may leave a working folder with secrets in it.
    /// This makes a running task of each such, which is then recovered like any other.
    fn note_interrupted_preparations(&self, deployment: &StoredDeployment, execution_id: &str) -> Result<()> {
        let (machine, key) = (&self.home.machine, deployment.key);
        let mut left = plugin::folders_with_a_run(machine, key)?;
        for task in self.store.running_tasks(execution_id)? {
            left.remove(&machine.instance_folder(key, &task.instance_id));
        }
        for Instance { id, .. } in self.store.instances(key)? {
            if left.remove(&machine.instance_folder(key, &id)) {
                let task = RunningTask {
                    id: TaskId { execution_id: execution_id.to_owned(), key: format!("prepare {id}") },
                    operation: "kedge.prepare".to_owned(),
                    implementation: plugin::LOCATE_STATE.to_owned(),
                    instance_id: id,
                };
                let text = format!("The preparation of `{}` was interrupted", task.instance_id);
                self.store.start_task(&task, &Event::new(EventKind::Log(Level::Info), None, text))?;
            }
        }
        // The rest are of instances that the change had yet to add, and so have only been looked at.
        left.iter().try_for_each(|folder| {
            std::fs::remove_dir_all(folder).context(|| format!("cannot remove {}", folder.display()))
        })
    }

    /// Returns the keys of the tasks that workers have finished.
    pub(in crate::manager) fn rejoin_all(&self, job: &Job) -> Result<Vec<String>> {
        let tasks = self.store.running_tasks(&job.execution_id)?;
        let results = at_once(&tasks, |task| executor::await_worker(job, task));
        Error::all(results.iter().filter_map(|result| result.clone().err()))?;
        let finished = tasks.into_iter().zip(results).filter(|(_, result)| matches!(result, Ok(true)));
        Ok(finished.map(|(task, _)| task.id.key).collect())
    }
}

/// Runs `work` for all tasks in parallel, so that a stop reaches every engine without delay.
fn at_once<T: Send>(
    tasks: &[RunningTask],
    work: impl Fn(&RunningTask) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = tasks.iter().map(|task| scope.spawn(|| work(task))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|_| Err(Error::bug()))).collect()
    })
}
