//! The use cases. A front door reads a request, makes one call here, and presents the answer.

mod alerts;
mod arguments;
mod attention;
mod audit;
mod backup;
mod blueprint_files;
mod blueprints;
mod capacity;
mod change;
mod default_schedules;
mod dependents;
mod deployment_settings;
mod deployments;
mod doctor;
mod drift;
mod example;
mod executions;
mod home;
mod import_cache;
mod install;
mod instance_state;
mod instances;
mod late;
mod lock;
mod marking;
mod new_deployment;
mod occurrences;
mod overview;
mod presence;
mod received;
mod recovery;
mod references;
mod resuming;
mod round_trip;
mod runnable;
mod runner;
mod runtime_properties;
mod scaffold;
mod schedule_progress;
mod schedules;
mod secrets;
mod served;
mod starting;
mod state;
mod system_properties;
mod tokens;
mod triggers;
mod upload_filter;
mod workers;
mod working_copy;

use std::sync::Arc;

pub use arguments::{Arguments, Given};
pub use blueprints::Upload;
pub use change::{NewBlueprint, PlanOf, PlanVerdict, UpdateRequest};
pub use deployments::{DeploymentStatus, Health, Values};
pub use doctor::{Finding, examine_machine};
pub use drift::DriftCheck;
pub use example::write_example;
pub use home::{Home, WorkerHome};
pub use install::Removed;
pub use new_deployment::{NewDeployment, NewId};
pub use occurrences::{Claim, Reserved};
pub use overview::{OfferedWorkflow, Overview, Resource};
pub use round_trip::properties_version;
pub use runner::{Finished, Started};
pub use runtime_properties::Edit;
pub use schedules::{NewSchedule, ScheduleChange};
pub use secrets::SecretChange;
pub use starting::Start;
pub use state::StateOf;
pub use tokens::LOGIN_LIFE;
pub use triggers::{Delivery, NewTrigger};

use crate::model::Result;
use crate::store::Store;

#[derive(Clone)]
pub struct Manager {
    home: Arc<Home>,
    store: Arc<Store>,
    slots: Arc<tokio::sync::Semaphore>,
    /// The author of what is done.
    user: String,
}

impl Manager {
    pub fn open(home: Home, user: String) -> Result<Self> {
        let store = Arc::new(Store::open(&home.machine.home)?);
        let slots =
            Arc::new(tokio::sync::Semaphore::new(home.parallelism.min(tokio::sync::Semaphore::MAX_PERMITS)));
        let manager = Self { home: Arc::new(home), store, slots, user };
        manager.recover();
        manager.mark_unmarked_deployments()?;
        Ok(manager)
    }

    pub fn acting_as(&self, user: &str) -> Self {
        Self { user: user.to_owned(), ..self.clone() }
    }
}
