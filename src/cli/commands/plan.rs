//! `kedge plan`.

use std::path::Path;
use std::process::ExitCode;

use clap::Args;

use crate::cli::options::{Inputs, Visibility};
use crate::cli::output::{Output, eprint_line, warning};
use crate::cli::running::ChangeOptions;
use crate::cli::{EXIT_CHANGES, arguments, client};
use crate::client::Client;
use crate::client::calls::runs::Work;
use crate::client::calls::{blueprints, deployments};
use crate::manager::{NewBlueprint, PlanOf, UpdateRequest, Upload};
use crate::model::{ErrorKind, Result};
use crate::text::read_pair;

#[derive(Args)]
#[command(mut_arg("rollback_on_failure", |flag| flag.hide(true).conflicts_with("deployment_id")))]
pub struct Plan {
    deployment_id: String,
    #[command(flatten)]
    inputs: Inputs,
    /// Plan an update to this stored blueprint, or else to the YAML file, folder or archive at this path or URL
    #[arg(short, long, value_name = "ID_OR_PATH", visible_alias = "blueprint")]
    blueprint_id: Option<String>,
    /// The main file in that folder or archive [default: blueprint.yaml]
    #[arg(short = 'n', long = "blueprint-filename", value_name = "FILE", requires = "blueprint_id")]
    main_file: Option<String>,
    /// Plan an uninstall
    #[arg(long, conflicts_with_all = ["inputs", "blueprint_id", "replace", "install_first"])]
    destroy: bool,
    /// Only this resource or module, and what it depends on; may repeat
    #[arg(long, value_name = "NODE:ADDRESS", value_parser = node_and_address)]
    target: Vec<(String, String)>,
    /// Replace this resource instance; may repeat
    #[arg(long, value_name = "NODE:ADDRESS", value_parser = node_and_address)]
    replace: Vec<(String, String)>,
    /// Uninstall removed nodes last, instead of first
    #[arg(long)]
    install_first: bool,
    /// Exit with 2 if there are changes, and with 1 for any error
    #[arg(long)]
    detailed_exitcode: bool,
    #[command(flatten)]
    run: ChangeOptions,
}

impl Plan {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let client = client(output)?;
        let reads_stored_files = self.blueprint_id.is_none() && !self.destroy;
        let update = UpdateRequest {
            blueprint: self
                .blueprint_id
                .map(|given| new_blueprint(&client, given, self.main_file))
                .transpose()?,
            inputs: arguments::read("-i", &self.inputs.inputs)?,
            install_first: self.install_first,
            installs_all: true,
            ..UpdateRequest::default()
        };
        let of =
            PlanOf { update: (!self.destroy).then_some(update), targets: self.target, replace: self.replace };
        let id = self.deployment_id;
        client.call(&deployments::SETTINGS, id.clone()).map_err(|error| match Path::new(&id).exists() {
            true if error.kind == ErrorKind::NotFound => {
                error.help(format!("to plan an update from files: kedge apply {id} -d DEPLOYMENT --preview"))
            }
            _ => error,
        })?;
        if reads_stored_files {
            client.warn_of_edits(&id)?;
        }
        let plan = self.run.following.plan(
            &client,
            Work::Plan { id, of: Box::new(of) },
            self.run.start()?,
            output,
        )?;
        Ok(if self.detailed_exitcode && plan.has_changes {
            ExitCode::from(EXIT_CHANGES)
        } else {
            ExitCode::SUCCESS
        })
    }
}

/// A stored blueprint wins over a folder of the same name, which `./` then selects.
fn new_blueprint(client: &Client, given: String, main_file: Option<String>) -> Result<NewBlueprint> {
    let (is_stored, is_there) =
        (client.find(&blueprints::GET, given.clone())?.is_some(), Path::new(&given).exists());
    if main_file.is_some() || (!is_stored && (is_there || given.contains('/'))) {
        let visibility = Visibility::default().or_default();
        let upload =
            Upload { location: given, main_file, id: None, labels: Vec::new(), visibility, packed: None };
        return client.with_files(upload).map(|upload| NewBlueprint::Files(Box::new(upload)));
    }
    if is_there {
        eprint_line(&warning(&format!(
            "this plans the stored blueprint `{given}`. For the files, write `./{given}`"
        )));
    }
    Ok(NewBlueprint::Stored(given))
}

fn node_and_address(text: &str) -> Result<(String, String), String> {
    read_pair(text).ok_or_else(|| "write it as NODE:ADDRESS, such as `network:aws_vpc.main`".to_owned())
}
