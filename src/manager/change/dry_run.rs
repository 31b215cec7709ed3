//! A dry run: says in order what a workflow would do, and runs nothing.

use super::Change;
use super::recipe::{Recipe, Work};
use crate::manager::running::Running;
use crate::model::{Event, EventKind, Map, Origin, Result};
use crate::workflow::{Heal, Role, Task, TaskGraph};

impl Running<'_> {
    pub(in crate::manager) fn dry_run(
        &self,
        Change { stage, recipe, .. }: &Change,
        parameters: &Map,
    ) -> Result<()> {
        stage.graph.notes.iter().try_for_each(|note| self.warn(note))?;
        self.recite(&stage.graph)?;
        if stage.graph.role != Role::Heal {
            return Ok(());
        }
        let heal = Heal::read(stage.deployment.subject(), parameters)?;
        let update = Box::new(self.manager.treatment(&stage.deployment, &heal)?);
        let recipe =
            Recipe { work: Work::Update { update, definition: None, back_to: None }, ..recipe.clone() };
        self.recite(
            &self.manager.stage(self.manager.reload_deployment(&stage.deployment.stored)?, &recipe)?.graph,
        )
    }

    fn recite(&self, graph: &TaskGraph) -> Result<()> {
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
