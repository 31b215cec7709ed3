//! Changing a deployment: plans, approval, updates and rollbacks.
//!
//! Every workflow is described by a `Recipe`, from which its tasks can be built at any
//! later time. So any change can be previewed, saved as a plan, and applied from that.

mod basis;
mod course;
mod definition;
mod dry_run;
mod following;
mod healing;
mod links;
mod merge;
mod plans;
mod position;
mod preview;
mod recipe;
mod renames;
mod revisions;
mod scaling;
mod settings;
mod staleness;
mod updates;

pub(super) use definition::Definition;
pub use plans::Verdict;
pub(super) use position::Positions;
pub(super) use recipe::{Recipe, Stage, Work, directed};
pub use updates::{NewBlueprint, PlanOf, UpdateRequest};

use crate::model::{Effect, InstanceState};
use crate::plugin;
use crate::store::StoredPlan;

pub(super) struct Change {
    pub recipe: Recipe,
    pub stage: Stage,
    /// The plan that is being applied.
    pub plan: Option<StoredPlan>,
    /// Whether it is rolled back if it fails after it has begun.
    pub rolls_back: bool,
}

impl Change {
    /// Whether it has to save a plan and wait for approval before it can begin.
    pub fn needs_a_plan(&self) -> bool {
        self.stage.deployment.stored.details.require_approval
            && self.plan.is_none()
            && self.stage.changes_infrastructure(&self.recipe.done)
    }

    /// Whether the deployment is no longer at its revision once this has begun.
    pub fn moves_off_revision(&self) -> bool {
        self.makes_a_revision()
            || self.stage.has(Effect::Destroys)
            || self.stage.sets_state(InstanceState::Deleted)
    }

    /// An import applies nothing, but it adds a resource, and may bring a source and values that declare it.
    fn makes_a_revision(&self) -> bool {
        self.builds()
            || self.stage.graph.calls().any(|call| plugin::imports(call.operation.plain_implementation()))
    }

    /// False for one that only takes things away, or mends them.
    fn builds(&self) -> bool {
        match &self.recipe.work {
            Work::Update { update, .. } => !update.only_heals(),
            _ => self.stage.has(Effect::Applies) || self.stage.sets_state(InstanceState::Started),
        }
    }
}
