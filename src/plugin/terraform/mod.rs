//! The operations behind `cloudify.nodes.terraform` and `cloudify.nodes.terraform.Module`.
//!
//! `engine/` finds Terraform or OpenTofu, `module/` holds a Module's operations, `run/` starts the
//! engine in a working folder, `state/` reads and guards what the engine wrote, and `plan/` reads its plans.

mod engine;
mod module;
mod plan;
mod run;
mod state;
mod support;

pub use module::mark_credentials;
pub use state::objects_in;
pub use support::{refusals, secrets_written};

use super::Site;
use super::fields::Fields;
use crate::model::{Answer, Error, Host, Map, Purpose, Request, Result};
use module::{Module, Reload};

pub const ENGINE_TYPE: &str = "cloudify.nodes.terraform";
pub const MODULE_TYPE: &str = "cloudify.nodes.terraform.Module";
/// kedge's own task behind `state push` and `state restore`.
pub const PUSH_STATE: &str = "tf.kedge.push_state";
/// And the one behind `--remediate`.
pub const REPAIR: &str = "tf.kedge.repair";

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
    CheckDrift,
    CheckStatus,
    Repair,
}

impl Task {
    /// Blueprints name tasks when they override an operation, so the names are Cloudify's.
    pub fn named(implementation: &str) -> Option<Self> {
        match implementation {
            PUSH_STATE => return Some(Self::PushState),
            REPAIR => return Some(Self::Repair),
            _ => {}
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
            "check_drift" => Self::CheckDrift,
            "check_status" => Self::CheckStatus,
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
            Self::Repair => &["addresses"],
            _ => &[],
        })
    }

    pub fn run(self, request: &Request, site: &Site, host: &dyn Host, published: &mut Map) -> Result<Answer> {
        self.check_inputs(&request.inputs)?;
        let done = |result: Result<()>| result.map(|()| Answer::Nothing);
        let act = match (self, request.purpose) {
            (Self::InstallEngine | Self::UninstallEngine | Self::CheckSettings, Purpose::Recover) => {
                return done(Ok(()));
            }
            (Self::InstallEngine, _) => return done(engine::install(request, site, host, published)),
            // A download is shared with other deployments, and an existing binary is not kedge's.
            (Self::UninstallEngine, _) => return done(Ok(())),
            (Self::CheckSettings, _) => {
                return done(Error::all(support::refused_settings(properties(request)?)));
            }
            (_, Purpose::Recover) => Module::after_crash,
            (_, Purpose::Prepare) => Module::prepare,
            (Self::LinkEngine, _) => Module::link_engine,
            (Self::Apply | Self::Reload, _) => Module::apply,
            (Self::Refresh, _) => Module::refresh,
            (Self::Destroy, _) => Module::destroy,
            (Self::PushState, _) => Module::push_state,
            (Self::CheckDrift, _) => Module::check_drift,
            (Self::CheckStatus, _) => Module::check_status,
            (Self::Repair, _) => Module::repair,
        };
        let mut module = Module::open(request, site, host, published)?;
        act(&mut module).map(|()| module.answer)
    }
}

/// The node's properties, for an operation that cannot do without them.
fn properties(request: &Request) -> Result<&Map> {
    request.unresolved.clone().map_or(Ok(&request.properties), Err)
}
