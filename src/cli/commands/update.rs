//! `kedge deployments update`.

use clap::{ArgGroup, Args};

use crate::cli::arguments;
use crate::cli::options::Inputs;
use crate::cli::output::Output;
use crate::cli::running::{ChangeOptions, Following};
use crate::client::Client;
use crate::client::calls::runs::Work;
use crate::manager::{NewBlueprint, Start, UpdateRequest};
use crate::model::{Error, Result};

#[derive(Args)]
#[command(group(
    ArgGroup::new("change").required(true).multiple(true).args(["blueprint_id", "inputs", "drift_only", "reinstall_list"])
))]
pub struct Update {
    deployment_id: String,
    /// Another stored blueprint
    #[arg(short, long, value_name = "ID")]
    blueprint_id: Option<String>,
    /// Change neither blueprint nor inputs, and apply the Modules that have drifted
    #[arg(long, conflicts_with_all = ["blueprint_id", "inputs", "skip_drift_check"])]
    drift_only: bool,
    /// Do not reinstall a changed node that has no `update` operation
    #[arg(long, conflicts_with = "force_reinstall")]
    skip_reinstall: bool,
    /// The workflow is always kedge's own
    #[arg(short, long, value_name = "WORKFLOW", hide = true)]
    workflow_id: Option<String>,
    #[command(flatten)]
    how: UpdateOptions,
    #[command(flatten)]
    run: ChangeOptions,
}

/// What `deployments update` and `apply` share.
#[derive(Args)]
pub struct UpdateOptions {
    #[command(flatten)]
    pub inputs: Inputs,
    /// Only show and save its plan
    #[arg(long)]
    pub preview: bool,
    /// Destroy this node or instance, and install it again; may repeat
    #[arg(short, long, value_name = "NODE")]
    reinstall_list: Vec<String>,
    /// Do that to every node that changes, instead of applying it in place
    #[arg(long)]
    force_reinstall: bool,
    /// Leave new nodes uninstalled
    #[arg(long)]
    skip_install: bool,
    /// Leave removed nodes running, and listed
    #[arg(long)]
    skip_uninstall: bool,
    /// Do not look for drift in the Modules that the update does not change
    #[arg(long)]
    skip_drift_check: bool,
    /// Uninstall removed nodes last, instead of first
    #[arg(long)]
    install_first: bool,
    /// Go on when a node cannot be uninstalled
    #[arg(long)]
    ignore_failure: bool,
    /// Read the old inputs anew, as the types that the new blueprint gives them
    #[arg(long)]
    auto_correct_types: bool,
    /// An update never heals
    #[arg(long, hide = true)]
    skip_heal: bool,
    /// Refuse a blueprint that has another version of a plugin
    #[arg(long, hide = true)]
    dont_update_plugins: bool,
    /// Every command does this
    #[arg(long, hide = true)]
    reevaluate_active_statuses: bool,
}

impl Update {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        check_workflow(self.workflow_id.as_deref())?;
        if self.blueprint_id.is_none() {
            client.warn_of_edits(&self.deployment_id)?;
        }
        let blueprint = self.blueprint_id.map(NewBlueprint::Stored);
        let request = UpdateRequest { blueprint, skip_reinstall: self.skip_reinstall, ..self.how.request()? };
        run(client, self.deployment_id, request, self.run.start()?, &self.run.following, output)
    }
}

impl UpdateOptions {
    pub fn request(&self) -> Result<UpdateRequest> {
        Ok(UpdateRequest {
            inputs: arguments::read("-i", &self.inputs.inputs)?,
            auto_correct_types: self.auto_correct_types,
            reinstall: self.reinstall_list.clone(),
            skip_install: self.skip_install,
            skip_uninstall: self.skip_uninstall,
            skip_drift_check: self.skip_drift_check,
            force_reinstall: self.force_reinstall,
            ignore_failure: self.ignore_failure,
            install_first: self.install_first,
            only_previews: self.preview,
            keeps_plugins: self.dont_update_plugins,
            ..UpdateRequest::default()
        })
    }
}

pub fn run(
    client: &Client,
    id: String,
    request: UpdateRequest,
    start: Start,
    following: &Following,
    output: &Output,
) -> Result<()> {
    let (only_previews, work) = (request.only_previews, Work::Update { id, request: Box::new(request) });
    match only_previews {
        true => following.plan(client, work, start, output).map(drop),
        false => following.run(client, work, start, output),
    }
}

pub fn check_workflow(given: Option<&str>) -> Result<()> {
    match given {
        None | Some("update") => Ok(()),
        Some(other) => {
            Err(Error::new(format!("an update cannot run `{other}`: `--workflow-id` is not supported"))
                .help("leave it out, and start that workflow afterwards"))
        }
    }
}
