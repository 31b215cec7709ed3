//! The credentials that an engine command gets beyond the node's own environment.
//!
//! They are made for the command, reach it through its environment and files in the run folder, and
//! are never stored.

mod module_login;
mod role;

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

pub use module_login::InitCredentials;
pub use role::{AssumedRole, identity, read_role};

use crate::model::{Map, Result};
use crate::plugin::fields::{Fields, variable};
use crate::source::aws::Role;

/// Laid over an engine's environment. `None` takes a variable away.
type Variables = Vec<(OsString, Option<OsString>)>;

/// It is stored as JSON: a field may be added, with a default, but never renamed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Access {
    pub role: Option<Role>,
    /// The source specification, if child modules may use its login.
    lender: Option<Map>,
}

impl Access {
    /// `reloaded` is the source that a reload has put in place of the node's.
    pub fn read(resource_config: &Fields, reloaded: Option<&Map>) -> Result<Self> {
        let source = reloaded.cloned().map_or_else(|| resource_config.map("source"), Ok)?;
        let lends = Fields::of(&source).flag("use_for_modules")?;
        Ok(Self { role: read_role(resource_config)?, lender: lends.then_some(source) })
    }
}

fn set(name: impl Into<OsString>, value: impl Into<OsString>) -> (OsString, Option<OsString>) {
    (name.into(), Some(value.into()))
}
