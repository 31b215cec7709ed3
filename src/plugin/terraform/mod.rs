//! The operations behind `cloudify.nodes.terraform` and `cloudify.nodes.terraform.Module`.
//!
//! `engine/` finds Terraform or OpenTofu, `module/` holds a Module's operations, `run/` starts the
//! engine in a working folder, and `state/` reads and guards what the engine wrote.

mod engine;
mod module;
mod run;
mod state;
mod support;

pub use module::mark_credentials;
pub use state::objects_in;
pub use support::{refusals, secrets_written};

use super::Site;
use super::fields::Fields;
use crate::model::{Error, Host, Map, Purpose, Request, Result};
use module::{Module, Reload};

pub const ENGINE_TYPE: &str = "cloudify.nodes.terraform";
pub const MODULE_TYPE: &str = "cloudify.nodes.terraform.Module";
/// kedge's own task behind `state push` and `state restore`.
pub const PUSH_STATE: &str = "tf.kedge.push_state";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    InstallEngine,
    UninstallEngine,
    LinkEngine,
    CheckSettings,
    Apply,
    Refresh,
    Reload,
    Destroy,
    PushState,
}

impl Task {
    /// Blueprints name tasks when they override an operation, so the names are Cloudify's.
    pub fn named(implementation: &str) -> Option<Self> {
        if implementation == PUSH_STATE {
            return Some(Self::PushState);
        }
        Some(match implementation.strip_prefix("tf.cloudify_tf.tasks.")? {
            "install" => Self::InstallEngine,
            "uninstall" => Self::UninstallEngine,
            "set_directory_config" => Self::LinkEngine,
            "setup_linters" => Self::CheckSettings,
            "apply" => Self::Apply,
            "state_pull" => Self::Refresh,
            "reload_template" => Self::Reload,
            "destroy" => Self::Destroy,
            _ => return None,
        })
    }

    pub fn needs_preparation(self) -> bool {
        matches!(self, Self::InstallEngine | Self::Apply | Self::Reload)
    }

    /// Refuses an input that the task would not use.
    pub fn check_inputs(self, inputs: &Map) -> Result<()> {
        Fields::of(inputs).allow_only(match self {
            Self::Reload => Reload::INPUTS,
            Self::PushState => &["state", "restore"],
            _ => &[],
        })
    }

    pub fn run(self, request: &Request, site: &Site, host: &dyn Host, published: &mut Map) -> Result<()> {
        self.check_inputs(&request.inputs)?;
        let act = match (self, request.purpose) {
            (Self::InstallEngine | Self::UninstallEngine | Self::CheckSettings, Purpose::Recover) => {
                return Ok(());
            }
            (Self::InstallEngine, _) => return engine::install(request, site, host, published),
            // A download is shared with other deployments, and an existing binary is not kedge's.
            (Self::UninstallEngine, _) => return Ok(()),
            (Self::CheckSettings, _) => return Error::all(support::refused_settings(properties(request)?)),
            (_, Purpose::Recover) => Module::after_crash,
            (_, Purpose::Prepare) => Module::prepare,
            (Self::LinkEngine, _) => Module::link_engine,
            (Self::Apply | Self::Reload, _) => Module::apply,
            (Self::Refresh, _) => Module::refresh,
            (Self::Destroy, _) => Module::destroy,
            (Self::PushState, _) => Module::push_state,
        };
        act(&mut Module::open(request, site, host, published)?)
    }
}

/// The node's properties, for an operation that cannot do without them.
fn properties(request: &Request) -> Result<&Map> {
    request.unresolved.clone().map_or(Ok(&request.properties), Err)
}
