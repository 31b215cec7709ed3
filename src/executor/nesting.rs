//! Hands the operations of Components to the manager, since they run workflows of other deployments.

use std::sync::Arc;

use super::{Job, OuterPlan, upstream};
use crate::model::{Answer, Host, Map, Request, Result};
use crate::plugin::ComponentTask;

/// Carries out the operations of Components and SharedResources.
pub trait Nesting: Send + Sync {
    /// What it puts into `published` is stored as runtime properties, also after a failure.
    fn run(&self, call: &NestedCall<'_>, published: &mut Map) -> Result<Answer>;
}

/// One operation of a Component or a SharedResource.
pub struct NestedCall<'a> {
    pub task: ComponentTask,
    pub job: &'a Job,
    pub instance: usize,
    pub request: &'a Request,
    pub host: &'a dyn Host,
    /// This is set in a plan.
    pub outer_plan: Option<Arc<OuterPlan>>,
}

impl NestedCall<'_> {
    /// Lets the Modules that wait for it know that their data sources may see something new.
    pub fn note_change(&self) -> Result<()> {
        upstream::note_script(self.job, self.instance, &self.request.task)
    }
}
