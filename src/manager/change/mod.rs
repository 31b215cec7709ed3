//! Changing a deployment: plans, approval, updates and rollbacks.
//!
//! Every workflow is described by a `Recipe`, from which its tasks can be built at any
//! later time. So any change can be previewed, saved as a plan, and applied from that.

mod basis;
mod course;
mod definition;
mod dry_run;
mod healing;
mod links;
mod merge;
mod plans;
mod preview;
mod recipe;
mod revisions;
mod scaling;
mod updates;

pub use plans::Verdict;
pub(super) use recipe::{Recipe, Stage, Work, directed};
pub use updates::{NewBlueprint, PlanOf, UpdateRequest};

use crate::store::StoredPlan;

pub(super) struct Change {
    pub recipe: Recipe,
    pub stage: Stage,
    /// The plan that is being applied.
    pub plan: Option<StoredPlan>,
    /// Whether it is rolled back if it fails after it has begun.
    pub rolls_back: bool,
}
