//! A dry run: says in order what a workflow would do, and runs nothing.

use super::Change;
use super::spec::{ChangeSpec, Work};
use crate::manager::runner::Runner;
use crate::model::{Event, EventKind, Map, Origin, Result};
use crate::workflow::{GraphKind, Heal, Task, TaskGraph};

impl Runner<'_> {
    pub(in crate::manager) fn dry_run(
        &self,
        Change { prepared, spec, .. }: &Change,
        parameters: &Map,
    ) -> Result<()> {
        prepared.graph.notes.iter().try_for_each(|note| self.warn(note))?;
        self.list_tasks(&prepared.graph)?;
        if prepared.graph.role != GraphKind::Heal {
            return Ok(());
        }
        let heal = Heal::read(prepared.deployment.subject(), parameters)?;
        let update = Box::new(self.manager.changes().remedy(&prepared.deployment, &heal)?);
        let spec =
            ChangeSpec { work: Work::Update { update, definition: None, back_to: None }, ..spec.clone() };
        self.list_tasks(
            &self
                .manager
                .changes()
                .prepare_change(self.manager.deployments().reload(&prepared.deployment.stored)?, &spec)?
                .graph,
        )
    }

    fn list_tasks(&self, graph: &TaskGraph) -> Result<()> {
        let deployment = &self.job.deployment;
        let say = |origin: &Origin, text: String| {
            self.job.emit(&Event::new(EventKind::WorkflowNodeEvent, Some(origin), text + " (dry run)"))
        };
        graph.in_order().try_for_each(|task| match task {
            Task::SetState { instance, state } => {
                say(&deployment.origin(*instance), format!("Would be {state}"))
            }
            Task::Operation(_, call) => say(&deployment.origin_of(call), format!("Would run {}", call.name)),
            Task::Join | Task::Finish { .. } => Ok(()),
        })
    }
}
