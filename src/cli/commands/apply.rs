//! `kedge apply`: an install, or an update if the deployment exists.

use std::path::Path;

use clap::Args;

use super::update::{self, UpdateOptions};
use crate::cli::client;
use crate::cli::options::{ApprovalFlags, Labels, Visibility};
use crate::cli::output::Output;
use crate::cli::running::Following;
use crate::client::calls::deployments::SETTINGS;
use crate::client::calls::runs::Work;
use crate::manager::{NewBlueprint, NewDeployment, NewId, Start, UpdateRequest, Upload};
use crate::model::{Error, Result};

#[derive(Args)]
pub struct Apply {
    /// A YAML file, its folder, or an archive by path or URL [default: blueprint.yaml]
    #[arg(value_name = "BLUEPRINT_PATH")]
    location: Option<String>,
    /// The same, as `cfy` takes it. With a `=` that is no path's, it is --parameters
    #[arg(short = 'p', long, value_name = "PATH")]
    blueprint_path: Vec<String>,
    /// The main file in a folder or archive [default: blueprint.yaml]
    #[arg(short = 'n', long = "blueprint-filename", value_name = "FILE")]
    main_file: Option<String>,
    /// [default: the name of the blueprint's folder]
    #[arg(short, long, value_name = "ID")]
    deployment_id: Option<String>,
    /// [default: the deployment's id; for an update, with the time]
    #[arg(short, long, value_name = "ID")]
    blueprint_id: Option<String>,
    /// The workflow of an install [default: install]
    #[arg(short, long, value_name = "WORKFLOW")]
    workflow_id: Option<String>,
    /// The workflow's parameters, or `allow_protected=true`
    #[arg(long, value_name = "PARAMETERS")]
    parameters: Vec<String>,
    /// Accept parameters that the workflow does not declare
    #[arg(long)]
    allow_custom_parameters: bool,
    /// Reinstall a changed node that has no `update` operation
    #[arg(long)]
    dont_skip_reinstall: bool,
    #[command(flatten)]
    labels: Labels,
    #[command(flatten)]
    approval: ApprovalFlags,
    /// If the deployment is busy, wait for it, for at most --timeout
    #[arg(long)]
    queue: bool,
    /// A blueprint is always validated, with its plugins
    #[arg(long, alias = "skip-plugins-validation", hide = true, action = clap::ArgAction::Count)]
    validate: u8,
    #[command(flatten)]
    visibility: Visibility,
    #[command(flatten)]
    how: UpdateOptions,
    #[command(flatten)]
    following: Following,
}

impl Apply {
    pub fn run(self, output: &Output) -> Result<()> {
        // `cfy` gives `-p` to both options.
        let is_path = |text: &String| !text.contains('=') || text.contains("://") || Path::new(text).exists();
        let (paths, parameters): (Vec<String>, Vec<String>) =
            self.blueprint_path.into_iter().partition(is_path);
        let location = match &self.location.into_iter().chain(paths).collect::<Vec<_>>()[..] {
            [] => "blueprint.yaml".to_owned(),
            [location] => location.clone(),
            _ => {
                return Err(Error::new("there is more than one blueprint path")
                    .help("give parameters with `--parameters`"));
            }
        };
        let start = self.following.start(&[parameters, self.parameters].concat(), self.queue)?;
        let (client, visibility) = (client(output)?, self.visibility.or_default());
        let upload = Upload {
            location,
            main_file: self.main_file,
            id: self.blueprint_id,
            labels: self.labels.blueprint_labels,
            visibility: visibility.clone(),
            packed: None,
        };
        let is_named = self.deployment_id.is_some();
        let id = self.deployment_id.map_or_else(|| client.home().default_id(&upload), Ok)?;
        let request = self.how.request()?;

        if let Some(existing) = client.find(&SETTINGS, id.clone())? {
            if !is_named {
                existing.working_copy.check_is_same_project(client.home(), &upload)?;
            }
            update::check_workflow(self.workflow_id.as_deref())?;
            let added = [
                (self.approval.separate_approver && !existing.separate_approver, "--separate-approver"),
                (self.approval.require_approval && !existing.require_approval, "--require-approval"),
            ];
            if let Some((_, flag)) = added.into_iter().find(|(is_added, _)| *is_added) {
                return Err(Error::new(format!(
                    "`{id}` was made without `{flag}`, and an update cannot add that"
                ))
                .help(format!("if it has only been previewed, begin anew: kedge uninstall {id}")));
            }
            let request = UpdateRequest {
                blueprint: Some(NewBlueprint::Files(Box::new(client.with_files(upload)?))),
                labels: self.labels.deployment_labels,
                skip_reinstall: !self.dont_skip_reinstall,
                installs_all: true,
                ..request
            };
            return update::run(&client, id, request, start, &self.following, output);
        }
        if request.skip_install {
            return Err(Error::new(format!(
                "there is no deployment `{id}`, and `--skip-install` is for an update"
            ))
            .help("to install nothing yet, use `--preview`"));
        }
        let new = NewDeployment {
            id: NewId::Given(id.clone()),
            inputs: request.inputs,
            display_name: None,
            labels: self.labels.deployment_labels,
            visibility,
            approval: self.approval.rule(),
            rollback_on_failure: self.following.rollback_on_failure,
        };
        let workflow_id = self.workflow_id.unwrap_or_else(|| "install".to_owned());
        let start = Start { workflow_id, allow_custom_parameters: self.allow_custom_parameters, ..start };
        let (upload, only_previews) = (Box::new(client.with_files(upload)?), request.only_previews);
        let work = Work::Install { upload, default_id: Some(id), new, only_previews };
        match only_previews {
            true => self.following.plan(&client, work, start, output).map(drop),
            false => self.following.run(&client, work, start, output),
        }
    }
}
