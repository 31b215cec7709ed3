//! Keeps track of where a change leaves a deployment among its revisions.
//!
//! A change is noted before it begins. So however it ends, a rollback knows what is half done.

use super::spec::{ChangeSpec, Work};
use super::steps::UNDO;
use crate::executor::Deployment;
use crate::manager::Changes;
use crate::manager::runner::Runner;
use crate::model::{DeploymentKey, Result};
use crate::store::{Position, RevisionStatus};

/// This tracks where a deployment is among its revisions during one execution.
#[derive(Default)]
pub struct Positions {
    at_start: Position,
    /// Whether the execution has got past the preparations of a change.
    pub(super) has_begun: bool,
    /// This position is stored together with the execution's end.
    pub at_end: Option<Position>,
}

impl Positions {
    pub fn starting_at(at_start: Position) -> Self {
        Self { at_start, has_begun: false, at_end: None }
    }

    /// After a failure that has left nothing changed, a rollback must not undo the change before it.
    fn after_harmless_failure(&self) -> Position {
        match self.at_start.status {
            RevisionStatus::Current => Position { status: RevisionStatus::Restored, ..self.at_start },
            _ => self.at_start,
        }
    }
}

impl Changes<'_> {
    pub(in crate::manager) fn note_change_begins(&self, key: DeploymentKey, spec: &ChangeSpec) -> Result<()> {
        let now = self.store.position(key)?;
        let status = spec.back_to().map_or(RevisionStatus::Changed, RevisionStatus::RollingBackTo);
        if now.status == status { Ok(()) } else { self.store.set_position(key, Position { status, ..now }) }
    }

    /// What the user should know before a new update or rollback.
    pub(in crate::manager) fn note_on_unfinished(
        &self,
        key: DeploymentKey,
        spec: &ChangeSpec,
    ) -> Result<Option<String>> {
        let Work::Update { definition: Some(_), back_to, .. } = spec.work else { return Ok(None) };
        let Position { revision: Some(from), status } = self.store.position(key)? else { return Ok(None) };
        Ok(match status {
            RevisionStatus::RollingBackTo(goal) => {
                let next = match back_to == Some(goal) {
                    true => "this finishes it",
                    false => "this starts from what it has left",
                };
                Some(format!("the rollback from revision {from} to revision {goal} did not finish: {next}"))
            }
            RevisionStatus::Changed if back_to.is_some() => {
                Some(format!("a change since revision {from} did not finish, or was only for a part"))
            }
            _ => None,
        })
    }
}

impl Runner<'_> {
    /// Sets the position after a change that has stopped in its preparations.
    pub(super) fn note_change_is_refused(&self, spec: &ChangeSpec, is_from_plan: bool) -> Result<()> {
        let (key, positions) = (self.job.deployment.stored.key, &self.positions);
        // Whoever cancels a rollback cannot tell whether it has begun, so the next one has the same goal.
        if positions.has_begun || (self.report.cancelled && spec.back_to().is_some()) {
            return Ok(());
        }
        let position = match is_from_plan || spec.back_to().is_some() {
            true => positions.at_start,
            false => positions.after_harmless_failure(),
        };
        self.job.store.set_position(key, position)
    }

    pub(super) fn note_change_is_done(
        &mut self,
        now: &Deployment,
        spec: &ChangeSpec,
        makes_a_revision: bool,
    ) -> Result<()> {
        let (store, key, at_start) = (&self.job.store, now.stored.key, self.positions.at_start);
        if !now.instances.iter().any(|instance| instance.state.is_live()) {
            return store.set_position(key, Position::default());
        }
        match (spec.back_to(), spec.round.as_deref() == Some(UNDO)) {
            (revision @ Some(_), true) => {
                store.set_position(key, Position { revision, status: RevisionStatus::Restored })
            }
            (None, true) => store.set_position(key, self.positions.after_harmless_failure()),
            (revision @ Some(_), false) => {
                // Undoing a failed change is repeatable: a second rollback does not go further.
                let undoes = revision == at_start.revision && at_start.status != RevisionStatus::Current;
                let status = if undoes { RevisionStatus::Restored } else { RevisionStatus::Current };
                // Stored any earlier, a kill could leave an interrupted rollback whose repeat goes further back.
                self.positions.at_end = Some(Position { revision, status });
                Ok(())
            }
            // With targets, the rest of the deployment has not been brought to this definition.
            (None, false) if !makes_a_revision || !spec.targets.is_empty() => Ok(()),
            (None, false) => match self.manager.changes().definition_in_force(now)? {
                Some(definition) => store.add_revision(
                    &now.stored,
                    &self.job.execution_id,
                    &definition,
                    spec.provenance.as_ref(),
                ),
                None => Ok(()),
            },
        }
    }
}
