//! The use cases. A front door reads a request, makes one call here, and presents the answer.

mod arguments;
mod blueprint_files;
mod blueprints;
mod deployments;
mod executions;
mod home;
mod import_cache;
mod install;
mod instances;
mod lock;
mod new_deployment;
mod references;
mod runnable;
mod runtime_properties;
mod secrets;

use std::sync::Arc;

pub use arguments::{Arguments, Given};
pub use blueprints::Upload;
pub use deployments::{DeploymentStatus, Health, Values};
pub use executions::{Finished, Start, Started};
pub use home::Home;
pub use new_deployment::{NewDeployment, NewId};
pub use runtime_properties::Edit;
pub use secrets::SecretChange;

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
        Ok(Self { home, store, user })
    }
}
