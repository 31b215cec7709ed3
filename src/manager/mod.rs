//! The use cases. A front door reads a request, makes one call here, and presents the answer.

mod arguments;
mod backup;
mod blueprint_files;
mod blueprints;
mod default_schedules;
mod deployments;
mod executions;
mod home;
mod import_cache;
mod install;
mod instances;
mod lock;
mod new_deployment;
mod occurrences;
mod presence;
mod recovery;
mod references;
mod runnable;
mod running;
mod runtime_properties;
mod schedule_progress;
mod schedules;
mod secrets;
mod state;

use std::sync::Arc;

pub use arguments::{Arguments, Given};
pub use blueprints::Upload;
pub use deployments::{DeploymentStatus, Health, Values};
pub use executions::Start;
pub use home::Home;
pub use new_deployment::{NewDeployment, NewId};
pub use occurrences::{Claim, Reserved};
pub use running::{Finished, Started};
pub use runtime_properties::Edit;
pub use schedules::{NewSchedule, ScheduleChange};
pub use secrets::SecretChange;
pub use state::StateOf;

use crate::model::Result;
use crate::store::Store;

pub struct Manager {
    home: Home,
    store: Arc<Store>,
    /// The author of what is done.
    user: String,
}

impl Manager {
    pub fn open(home: Home, user: String) -> Result<Self> {
        let store = Arc::new(Store::open(&home.site.home)?);
        let manager = Self { home, store, user };
        manager.recover();
        Ok(manager)
    }
}
