//! The use cases, in a folder for each subject. A front door reads a request, makes one call here, and presents the answer.

mod access;
mod adoption;
mod arguments;
mod backup;
mod blueprints;
mod changes;
mod components;
mod deployments;
mod drift;
mod executions;
mod instances;
mod plugins;
mod pull_requests;
mod runner;
mod schedules;
mod subjects;
mod workers;

use std::sync::Arc;

pub use access::secrets::SecretChange;
pub use access::tokens::{LOGIN_LIFE, NewToken};
pub use access::triggers::{Delivery, NewPullRequests, NewTrigger};
pub use adoption::{Adoption, Choices, Trial};
pub use arguments::{Arguments, Given, as_written};
pub use blueprints::Upload;
pub use blueprints::example::write_example;
pub use blueprints::scaffold::save_blueprint;
pub use blueprints::working_copy::WorkingCopy;
pub use changes::{Comparison, NewBlueprint, PlanOf, PlanVerdict, UpdateRequest};
pub use deployments::create::{Approval, NewDeployment, NewId};
pub use deployments::install::Removed;
pub use deployments::overview::{OfferedWorkflow, Overview, Resource};
pub use deployments::{DeploymentStatus, Health, Values};
pub use drift::DriftCheck;
pub use executions::starting::Start;
pub use instances::runtime_properties::Edit;
pub use instances::states::{StateOf, read_state_file};
pub use plugins::PackedPlugin;
pub use pull_requests::{Job, PullRequests};
pub use runner::{Finished, Started};
pub use schedules::occurrences::{Claim, Reserved};
pub use schedules::{NewSchedule, ScheduleChange};
pub use subjects::*;

use crate::home::{Home, Warn};
use crate::model::{Result, Scope};
use crate::store::Store;
/// The records that the use cases take and give. Only a use case can read or write one.
pub use crate::store::{
    BlueprintDetails, Execution, ExecutionFilter, PlanStatus, PlannedNode, StoredBlueprint, StoredDeployment,
    StoredPlan, StoredSchedule, Token, Trigger, Window,
};

/// The manager is an open home that acts in one user's name. Its subjects hold the use cases: `manager.plans()`.
#[derive(Clone)]
pub struct Manager {
    home: Arc<Home>,
    store: Arc<Store>,
    slots: Arc<tokio::sync::Semaphore>,
    /// The author of what is done.
    user: String,
    /// That of the user's token. The store has it too, and limits what is reached.
    scope: Option<Scope>,
    nest: Option<Arc<components::Nest>>,
}

impl Manager {
    pub fn open(home: Home, user: String) -> Result<Self> {
        let store = Arc::new(Store::open(&home.machine.home)?);
        let slots =
            Arc::new(tokio::sync::Semaphore::new(home.parallelism.min(tokio::sync::Semaphore::MAX_PERMITS)));
        let manager = Self { home: Arc::new(home), store, slots, user, scope: None, nest: None };
        manager.executions().recover();
        manager.deployments().mark_unmarked_deployments()?;
        Ok(manager)
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Its warnings go to `warn`, in place of the home's own.
    pub fn warning_through(&self, warn: Warn) -> Self {
        let mut home = Home::clone(&self.home);
        home.warn = warn;
        Self { home: Arc::new(home), ..self.clone() }
    }

    fn acting_as(&self, user: &str) -> Self {
        Self { user: user.to_owned(), ..self.clone() }
    }
}
