//! The operations behind `cloudify.nodes.terraform` and `cloudify.nodes.terraform.Module`.
//!
//! `engine/` finds Terraform or OpenTofu, `module/` holds a Module's operations, `run/` starts the
//! engine in a working folder, `state/` reads and guards what the engine wrote, and `plan/` reads its plans.
//! `checks/` runs the checkers that may block an apply, `access/` lends logins and roles to the engine, and
//! `config/` reads variables and outputs. `discovery/` finds the roots and units that are applied by hand.

mod access;
mod checks;
mod confidential;
mod config;
pub mod discovery;
mod engine;
mod module;
mod node;
mod null_reads;
mod plan;
pub mod relay;
mod run;
mod state;
mod support;
mod unread;

pub use confidential::{
    mark_credentials, mark_module_properties, mark_module_property, mark_parameters,
    report_sensitive_variables, sensitive_variables_in, take_sensitive_variables,
};
pub use config::{Declarations, Declared};
pub use engine::survey::{ProviderSource, engines_on_path, provider_sources};
pub use module::{
    Amended, Kept, amended, fingerprints_of, has_configuration, has_other_values, is_about_protection,
    is_configuration, kept_of, refuse_protected,
};
pub use module::{
    EditedState, EngineCommand, Exported, Place, Reach, StateEditor, Transfer, declared_moves, undoing,
};
pub use module::{Overlap, Promotion, StateLocation, UnloggedHistory, promotion_of};
pub use module::{ReadFiles, UsedPaths, holds_state, is_cache, is_state_file, mark_of_state_in};
pub use module::{sensitive_attributes_of, sensitive_variables_of};
pub use node::{
    engine_node, is_made_by_an_apply, local_source, secrets_written, time_limit, types_to_scaffold,
    written_variables,
};
pub use null_reads::check_null_read;
pub use run::SharedInits;
pub use state::{Target, is_encrypted_state, objection_to_state, objects_in, resources_in};
pub use support::refusals;
pub use unread::{mark_undecided_inputs, mark_undecided_parameters, source_id};

use super::Machine;
use super::fields::Fields;
use crate::model::{Answer, Effect, Error, Host, Map, Purpose, Request, Result};
use checks::Checker;
use module::{Module, Reload};

pub const MODULE_TYPE: &str = "cloudify.nodes.terraform.Module";
/// The runtime property that lists what may exist, and is in no state.
pub const UNTRACKED_RESOURCES: &str = "untracked_resources";
pub const ENGINE_TYPE: &str = "cloudify.nodes.terraform";
/// kedge's own tasks behind `state push`, `state restore` and `state unlock`.
pub const PUSH_STATE: &str = "tf.kedge.push_state";
pub const UNLOCK: &str = "tf.kedge.unlock";
/// The one with which an update finds a Module that has been renamed.
pub const LOCATE_STATE: &str = "tf.kedge.locate_state";
/// The two parts of `update_terraform_binary`: for an engine node, and for a Module.
pub const FETCH_ENGINE: &str = "tf.kedge.fetch_engine";
pub const CHANGE_ENGINE: &str = "tf.kedge.change_engine";
/// The ones behind `kedge adopt` and `kedge export`.
pub const ADOPT: &str = "tf.kedge.adopt";
pub const EXPORT: &str = "tf.kedge.export";
/// The ones behind `kedge exec`, for a command that only reads and for any other.
pub const EXEC_TO_READ: &str = "tf.kedge.exec_to_read";
pub const EXEC: &str = "tf.kedge.exec";
/// Both bring a backend and kedge's copy to the same state. Only the second goes on with that after a crash.
pub const SYNC_STATE: &str = "tf.kedge.sync_state";
pub const FINISH_MOVE: &str = "tf.kedge.finish_move";
/// The one behind `--remediate`.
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
    ShowPlan,
    Import,
    MigrateState,
    Unlock,
    LocateState,
    FetchEngine,
    ChangeEngine,
    Adopt,
    Export,
    Exec,
    SyncState,
    FinishMove,
    Check(Checker),
}

impl Task {
    /// Blueprints name tasks when they override an operation, so the names are Cloudify's.
    pub fn named(implementation: &str) -> Option<Self> {
        match implementation {
            PUSH_STATE => return Some(Self::PushState),
            REPAIR => return Some(Self::Repair),
            LOCATE_STATE => return Some(Self::LocateState),
            UNLOCK => return Some(Self::Unlock),
            FETCH_ENGINE => return Some(Self::FetchEngine),
            CHANGE_ENGINE => return Some(Self::ChangeEngine),
            ADOPT => return Some(Self::Adopt),
            EXPORT => return Some(Self::Export),
            EXEC | EXEC_TO_READ => return Some(Self::Exec),
            SYNC_STATE => return Some(Self::SyncState),
            FINISH_MOVE => return Some(Self::FinishMove),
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
            "import_resource" => Self::Import,
            "migrate_state" => Self::MigrateState,
            "plan" => Self::ShowPlan,
            "check_drift" => Self::CheckDrift,
            "check_status" => Self::CheckStatus,
            "tflint" => Self::Check(Checker::Tflint),
            "tfsec" => Self::Check(Checker::Tfsec),
            "evaluate_opa_policy" => Self::Check(Checker::Opa),
            _ => return None,
        })
    }

    pub fn needs_preparation(self) -> bool {
        self == Self::InstallEngine || self.effect() != Effect::None
    }

    pub fn needs_engine_node(self) -> bool {
        matches!(
            self,
            Self::Apply
                | Self::Reload
                | Self::ShowPlan
                | Self::Unlock
                | Self::LocateState
                | Self::ChangeEngine
                | Self::Adopt
                | Self::Exec
                | Self::Check(_)
        )
    }

    pub fn effect(self) -> Effect {
        match self {
            Self::Apply | Self::Reload => Effect::Applies,
            Self::Destroy => Effect::Destroys,
            Self::Repair => Effect::Repairs,
            Self::InstallEngine
            | Self::UninstallEngine
            | Self::LinkEngine
            | Self::CheckSettings
            | Self::Refresh
            | Self::PushState
            | Self::CheckDrift
            | Self::CheckStatus
            | Self::Import
            | Self::MigrateState
            | Self::Unlock
            | Self::LocateState
            | Self::FetchEngine
            | Self::ChangeEngine
            | Self::Check(_)
            | Self::Adopt
            | Self::Export
            | Self::Exec
            | Self::SyncState
            | Self::FinishMove
            | Self::ShowPlan => Effect::None,
        }
    }

    /// Refuses an input that the task would not use.
    pub fn check_inputs(self, inputs: &Map) -> Result<()> {
        Fields::of(inputs).allow_only(match self {
            Self::Reload | Self::ShowPlan => Reload::INPUTS,
            Self::PushState => &["state", "restore"],
            Self::Import => Reload::IMPORT_INPUTS,
            Self::MigrateState => &["backend", "backend_config"],
            Self::Unlock => &["id"],
            Self::FetchEngine | Self::ChangeEngine => &["installation_source", "sha256"],
            Self::Repair => &["addresses"],
            Self::Adopt => &["plans"],
            Self::Exec => &["arguments"],
            Self::Check(checker) => checker.inputs(),
            _ => &[],
        })
    }

    pub fn run(
        self,
        request: &Request,
        machine: &Machine,
        host: &dyn Host,
        published: &mut Map,
    ) -> Result<Answer> {
        self.check_inputs(&request.inputs)?;
        let done = |result: Result<()>| result.map(|()| Answer::Nothing);
        let act = match (self, request.purpose) {
            (
                Self::InstallEngine | Self::FetchEngine | Self::UninstallEngine | Self::CheckSettings,
                Purpose::Recover,
            ) => {
                return done(Ok(()));
            }
            (Self::InstallEngine, _) => {
                return done(engine::install(None, request, machine, host, published));
            }
            (Self::FetchEngine, _) => {
                return done(engine::install(
                    Some(engine::Program::named_by(&request.inputs)?),
                    request,
                    machine,
                    host,
                    published,
                ));
            }
            // A download is shared with other deployments, and an existing binary is not kedge's.
            (Self::UninstallEngine, _) => return done(Ok(())),
            (Self::CheckSettings, _) => {
                return done(Error::all(support::refused_settings(properties(request)?)));
            }
            (Self::FinishMove, _) => Module::sync_state,
            (_, Purpose::Recover) => Module::after_crash,
            (Self::Check(checker), _) => {
                return done(Module::open(request, machine, host, published)?.run_check(checker));
            }
            (Self::Destroy, Purpose::Prepare) => Module::prepare_destroy,
            (Self::Repair, Purpose::Prepare) => Module::prepare_repair,
            (_, Purpose::Prepare) => Module::prepare_apply,
            (Self::Destroy, Purpose::Plan) => Module::preview_destroy,
            (Self::Repair, Purpose::Plan) => Module::preview_repair,
            (_, Purpose::Plan) => Module::preview_apply,
            (Self::Adopt, _) => Module::adopt,
            (Self::Export, _) => Module::export,
            (Self::Exec, _) => Module::exec,
            (Self::SyncState, _) => Module::sync_state,
            (Self::Import, _) => Module::import_resource,
            (Self::MigrateState, _) => Module::migrate_state,
            (Self::LocateState, _) => Module::locate_state,
            (Self::Unlock, _) => Module::unlock,
            (Self::ChangeEngine, _) => Module::change_engine,
            (Self::ShowPlan, _) => Module::show_plan,
            (Self::LinkEngine, _) => Module::link_engine,
            (Self::Apply | Self::Reload, _) => Module::apply,
            (Self::Refresh, _) => Module::refresh,
            (Self::Destroy, _) => Module::destroy,
            (Self::PushState, _) => Module::push_state,
            (Self::CheckDrift, _) => Module::check_drift,
            (Self::CheckStatus, _) => Module::check_status,
            (Self::Repair, _) => Module::repair,
        };
        let mut module = Module::open(request, machine, host, published)?;
        act(&mut module).map(|()| module.answer)
    }
}

/// The node's properties, for an operation that cannot do without them.
fn properties(request: &Request) -> Result<&Map> {
    request.unresolved.clone().map_or(Ok(&request.properties), Err)
}

pub fn run_folder(instance_folder: std::path::PathBuf) -> std::path::PathBuf {
    run::Workdir::new(instance_folder).run()
}
