//! Runs, resumes and recovers the executions that a Component starts.

use super::Component;
use super::forwarding::Forwarder;
use super::goal::Goal;
use super::record::Run;
use crate::manager::changes::{ChangeSpec, Work};
use crate::manager::executions::has_gone_wrong;
use crate::manager::instances::runtime_properties::DRIFT_FLAG;
use crate::manager::{Finished, Started};
use crate::model::{Error, ErrorKind, ExecutionStatus, Level, Map, Result, Value, When};
use crate::plugin::ComponentTask;
use crate::store::StoredDeployment;

impl Component<'_> {
    pub(super) fn apply(&mut self) -> Result<()> {
        if self.is_leaving() {
            self.unlink()?;
        } else if self.is_linked() && self.check_settings().is_ok() {
            self.link()?;
        }
        let (mut child, mut goal) = self.goal()?;
        if let Goal::Blueprint(blueprint) = &mut goal {
            **blueprint = self.store_blueprint(*blueprint.clone())?;
            child = Some(child.map_or_else(|| self.create_child(*blueprint.clone()), Ok)?);
        }
        if let Some(child) = &child {
            let ran = self.reach(child, &goal);
            let mut published = self.publish(child);
            if let Goal::Blueprint(blueprint) = goal {
                published = published.and(self.report_secret_inputs(*blueprint, Some(child)));
            }
            ran.and(published)?;
        }
        if self.call.task == ComponentTask::Disconnect { self.forget_child() } else { Ok(()) }
    }

    fn reach(&mut self, child: &StoredDeployment, goal: &Goal) -> Result<()> {
        let is_done = match self.earlier_try() {
            Some(id) => self.manager.store.execution_status(id)? == Some(ExecutionStatus::Terminated),
            None => false,
        };
        if !is_done && !matches!(goal, Goal::Nothing) {
            let before = self.manager.components().fingerprint(child)?;
            let ran = self.run_change(child, goal);
            if self.manager.components().fingerprint(child)? != before {
                self.call.note_change()?;
            }
            ran?;
        }
        if let Goal::Blueprint(_) | Goal::Revision(_) = goal {
            self.record.back_to = None;
            let now = self.manager.deployments().get(&child.id)?;
            self.note_blueprint(&self.manager.blueprints().get(&now.blueprint_id)?.into())?;
            // The latest check of the parent is then all that is known.
            let has_mended = self.request.options.when != When::IfChanged;
            self.published.insert(DRIFT_FLAG, if has_mended { false.into() } else { Value::unknown() });
        }
        Ok(())
    }

    fn run_change(&mut self, child: &StoredDeployment, goal: &Goal) -> Result<()> {
        let mut started = match self.resumed()? {
            Some(started) => started,
            None if matches!(goal, Goal::Heal) && self.plan.is_none() => {
                self.start_workflow(child, "heal", &Map::new())?
            }
            None => self.held_to_plan(self.start(child, goal).map_err(|error| within(error, &child.id))?)?,
        };
        started.change.spec.accepts_untracked = self.request.accepts_untracked;
        // What is masked for the parent's sake is shown again once the child has looked at it.
        if self.settings.inputs.values().any(|input| !input.undecided_parts().is_empty()) {
            self.manager.store.set_unmarked(child.key)?;
        }
        let (plan_id, execution_id) =
            (self.plan.as_ref().map(|plan| plan.id.clone()), started.execution.id.clone());
        self.record.run = Some(Run { task: self.request.task.clone(), plan_id, execution_id });
        self.save_record()?;
        let own_plan = started.change.plan.as_ref().map(|plan| plan.id.clone());
        let finished = self.execute(started);
        own_plan.iter().try_for_each(|id| self.drop_unused_plan(id))?;
        finished?.result
    }

    /// The execution that this very task has started before, under the same plan.
    pub(super) fn earlier_try(&self) -> Option<&String> {
        let run = self.record.run.as_ref()?;
        let is_same =
            run.task == self.request.task && run.plan_id.as_ref() == self.plan.as_ref().map(|plan| &plan.id);
        is_same.then_some(&run.execution_id)
    }

    fn resumed(&self) -> Result<Option<Started>> {
        match self.earlier_try() {
            Some(id) if self.unfinished_spec()?.is_some() => {
                self.manager.executions().resume(id, &self.options()).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The change of its latest execution, with what is done of it, if that has begun and can go on.
    pub(super) fn unfinished_spec(&self) -> Result<Option<ChangeSpec>> {
        let (store, Some(Run { execution_id: id, .. })) = (&self.manager.store, &self.record.run) else {
            return Ok(None);
        };
        if store.execution_status(id)?.is_none_or(|status| status == ExecutionStatus::Terminated)
            || store.overtaken_by(id)?.is_some()
        {
            return Ok(None);
        }
        let Some(mut spec) = store.spec::<ChangeSpec>(id)?.filter(|own| !matches!(own.work, Work::Nothing))
        else {
            return Ok(None);
        };
        spec.done.extend(store.succeeded_tasks(id)?);
        Ok(Some(spec))
    }

    /// The result's error is made fit for the Component's operation.
    pub(super) fn execute(&self, started: Started) -> Result<Finished> {
        let (observer, stop) = (Forwarder::of(self, true), self.stop.child());
        let finished = self.manager.executions().run(started, observer, stop)?;
        let result = finished.result.map_err(|error| within(error, &finished.execution.deployment_id));
        Ok(Finished { result, ..finished })
    }

    /// The task stays running for as long as an engine or a script of the child does.
    pub(super) fn recover(&self) -> Result<()> {
        let run = self.record.run.as_ref().filter(|run| run.task == self.request.task);
        let (Some(Run { execution_id: id, .. }), Some(child)) = (run, self.child()?) else { return Ok(()) };
        let tried = self.manager.locks().try_lock(child.key)?;
        if tried.lock.is_some() && self.manager.executions().settle(&child, &self.stop)?.as_ref() == Some(id)
        {
            return Err(Error::new(format!("`{}` is still at work", child.id)).kind(ErrorKind::Busy));
        }
        // A server resumes nothing that has a warning.
        if self.manager.store.execution(id)?.is_some_and(|own| has_gone_wrong(&own)) {
            self.call.host.log(
                Level::Warning,
                &format!("something has gone wrong in `{}`: kedge executions get {id}", child.id),
            );
        }
        Ok(())
    }
}

/// A child that has failed is not tried again, and its own need of approval is not the parent's.
pub(super) fn within(error: Error, child_id: &str) -> Error {
    match error.kind {
        ErrorKind::Cancelled | ErrorKind::Unplanned => error,
        ErrorKind::NeedsApproval => {
            (error.within(format!("deployment `{child_id}`")).kind(ErrorKind::Failed))
                .help("then resume this execution")
        }
        _ => error.within(format!("deployment `{child_id}`")).kind(ErrorKind::Failed),
    }
}
