//! Changing a deployment: plans, approval, updates and rollbacks.
//!
//! Every workflow is described by a `ChangeSpec`, from which its tasks can be built at any
//! later time. So any change can be previewed, saved as a plan, and applied from that.

mod definition;
mod dry_run;
mod fingerprints;
mod following;
mod healing;
mod history;
mod links;
mod merge;
mod moves;
mod plans;
mod position;
mod preview;
mod promotion;
pub(super) mod renamed;
mod renames;
mod revisions;
mod scaling;
mod settings;
mod spec;
mod staleness;
mod steps;
mod updates;

pub(super) use definition::{Definition, InstanceIds};
pub use history::Comparison;
pub(super) use moves::StateEdit;
pub use plans::PlanVerdict;
pub(super) use position::Positions;
pub(super) use preview::Planned;
pub(super) use spec::{ChangeSpec, PreparedChange, Work, directed};
pub(super) use steps::UNDO;
pub(super) use updates::{Chosen, steps};
pub use updates::{NewBlueprint, PlanOf, UpdateRequest};

use crate::model::{Effect, InstanceState};
use crate::plugin;
use crate::store::StoredPlan;

pub(super) struct Change {
    pub spec: ChangeSpec,
    pub prepared: PreparedChange,
    pub plan: Option<StoredPlan>,
    /// Whether it is rolled back if it fails after it has begun.
    pub rolls_back: bool,
}

impl Change {
    /// Whether it has to save a plan and wait for approval before it can begin.
    pub fn needs_a_plan(&self) -> bool {
        self.prepared.deployment.stored.details.require_approval
            && self.plan.is_none()
            && self.prepared.changes_infrastructure(&self.spec.done)
    }

    /// Whether the deployment is no longer at its revision once this has begun.
    pub fn moves_off_revision(&self) -> bool {
        self.makes_a_revision()
            || self.prepared.has(Effect::Destroys)
            || self.prepared.sets_state(InstanceState::Deleted)
    }

    /// An import applies nothing, but it adds a resource, and may bring a source and values that declare it.
    fn makes_a_revision(&self) -> bool {
        self.builds()
            || self.prepared.graph.calls().any(|call| plugin::imports(call.operation.plain_implementation()))
    }

    /// Returns false for a change that only removes or heals things.
    fn builds(&self) -> bool {
        match &self.spec.work {
            Work::Update { update, .. } => !update.only_heals(),
            _ => self.prepared.has(Effect::Applies) || self.prepared.sets_state(InstanceState::Started),
        }
    }
}
