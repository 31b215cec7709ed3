//! `kedge install` and `kedge uninstall`.

use clap::Args;

use crate::cli::options::{ApprovalFlags, BlueprintPath, Inputs, Labels, Visibility};
use crate::cli::output::Output;
use crate::cli::running::RunOptions;
use crate::cli::{arguments, client};
use crate::client::calls::runs::Work;
use crate::manager::{NewDeployment, NewId, Upload};
use crate::model::Result;

#[derive(Args)]
pub struct Install {
    #[command(flatten)]
    path: BlueprintPath,
    /// [default: the name of the blueprint's folder]
    #[arg(short, long, value_name = "ID")]
    blueprint_id: Option<String>,
    /// [default: the blueprint's id]
    #[arg(short, long, value_name = "ID")]
    deployment_id: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
    /// The workflow to run
    #[arg(short, long, value_name = "WORKFLOW", default_value = "install")]
    workflow_id: String,
    #[command(flatten)]
    labels: Labels,
    #[command(flatten)]
    approval: ApprovalFlags,
    /// A blueprint is always validated
    #[arg(long, hide = true)]
    validate: bool,
    /// A blueprint that lacks a plugin cannot be uploaded, so there is nothing to skip
    #[arg(long, hide = true)]
    skip_plugins_validation: bool,
    #[command(flatten)]
    visibility: Visibility,
    #[command(flatten)]
    run: RunOptions,
}

#[derive(Args)]
pub struct Uninstall {
    deployment_id: String,
    /// The workflow to run
    #[arg(short, long, value_name = "WORKFLOW", default_value = "uninstall")]
    workflow_id: String,
    #[command(flatten)]
    run: RunOptions,
}

impl Install {
    pub fn run(self, output: &Output) -> Result<()> {
        let visibility = self.visibility.or_default();
        let upload = Upload {
            location: self.path.location,
            main_file: self.path.main_file,
            id: self.blueprint_id,
            labels: self.labels.blueprint_labels,
            visibility: visibility.clone(),
            packed: None,
        };
        let new = NewDeployment {
            id: self.deployment_id.map_or(NewId::OfBlueprint, NewId::Given),
            inputs: arguments::read("-i", &self.inputs.inputs)?,
            display_name: None,
            labels: self.labels.deployment_labels,
            approval: self.approval.rule(),
            rollback_on_failure: self.run.following.rollback_on_failure,
            visibility,
        };
        let (client, start) = (client(output)?, self.run.start(self.workflow_id)?);
        let upload = Box::new(client.with_files(upload)?);
        self.run.following.run(
            &client,
            Work::Install { upload, default_id: None, new, only_previews: false },
            start,
            output,
        )
    }
}

impl Uninstall {
    pub fn run(self, output: &Output) -> Result<()> {
        let (work, start) = (Work::Uninstall { id: self.deployment_id }, self.run.start(self.workflow_id)?);
        self.run.following.run(&client(output)?, work, start, output)
    }
}
