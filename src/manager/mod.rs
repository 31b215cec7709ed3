//! The use cases. A front door reads a request, makes one call here, and presents the answer.

mod arguments;
mod blueprint_files;
mod blueprints;
mod deployments;
mod executions;
mod home;
mod install;
mod instances;
mod lock;
mod runnable;
mod runtime_properties;
mod secrets;

use std::sync::Arc;

pub use arguments::{Arguments, Given};
pub use blueprints::Upload;
pub use deployments::{DeploymentStatus, Health, NewDeployment, Values};
pub use executions::{Finished, Start, Started};
pub use home::Home;
pub use runtime_properties::Edit;
pub use secrets::SecretChange;

use crate::model::{Error, ErrorKind, Result, suggestion};
use crate::store::Store;

/// Cloudify's only tenant, in the keys that name one.
pub const TENANT: &str = "default_tenant";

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

fn not_found<S: AsRef<str>>(kind: &str, id: &str, known: &[S]) -> Error {
    Error::new(format!("there is no {kind} `{id}`")).kind(ErrorKind::NotFound).help(suggestion(
        id,
        known.iter().map(AsRef::as_ref),
        &format!("{kind}s"),
    ))
}
