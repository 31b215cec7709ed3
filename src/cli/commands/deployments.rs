//! `kedge deployments`.

use clap::Subcommand;
use serde_json::{Value as Json, json};

use crate::api::labels::LabelRule;
use crate::cli::listing::{self, ListOptions};
use crate::cli::options::{ApprovalFlags, Inputs, Visibility, label};
use crate::cli::output::{Output, cell};
use crate::cli::{arguments, client};
use crate::client::calls::deployments::{
    CAPABILITIES, CREATE, DELETE, Deletion, GET_UPDATE, INPUTS, LIST, OUTPUTS, REVISIONS, ShownValues,
    UPDATES,
};
use crate::manager::{NewDeployment, NewId};
use crate::model::Result;

const COLUMNS: &[&str] = &[
    "id",
    "blueprint_id",
    "installation_status",
    "deployment_status",
    "drift",
    "drifted_instances",
    "created_at",
    "labels",
];

#[derive(Subcommand)]
pub enum Command {
    /// Create a deployment of a stored blueprint, without installing it
    Create {
        /// [default: the blueprint's id]
        deployment_id: Option<String>,
        /// The blueprint
        #[arg(short, long, value_name = "ID")]
        blueprint_id: String,
        #[command(flatten)]
        inputs: Inputs,
        /// A name for people [default: the id]
        #[arg(short = 'n', long, value_name = "NAME")]
        display_name: Option<String>,
        /// Make up an id, by the blueprint's `id_template` if it has one
        #[arg(long, conflicts_with = "deployment_id")]
        generate_id: bool,
        /// Labels, as `key:value,key:value`
        #[arg(long, value_delimiter = ',', value_parser = label)]
        labels: Vec<(String, String)>,
        #[command(flatten)]
        approval: ApprovalFlags,
        /// Go back to the last revision whenever a change fails
        #[arg(long)]
        rollback_on_failure: bool,
        /// A blueprint that lacks a plugin cannot be uploaded, so there is nothing to skip
        #[arg(long, hide = true)]
        skip_plugins_validation: bool,
        #[command(flatten)]
        visibility: Visibility,
    },
    /// Give a deployment new inputs or another blueprint, and apply what that changes
    Update(super::update::Update),
    /// List what `kedge rollback` can go back to
    Revisions {
        deployment_id: String,
        #[command(flatten)]
        options: ListOptions,
    },
    /// List updates
    History {
        /// Only those of this deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: Option<String>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show an update, with its old and new inputs and the nodes that it has changed
    GetUpdate { update_id: String },
    /// Read and edit a deployment's labels
    #[command(subcommand)]
    Labels(super::labels::Command),
    /// List deployments
    List {
        /// Only those of this blueprint
        #[arg(short, long, value_name = "ID")]
        blueprint_id: Option<String>,
        /// Only those whose labels pass this rule, such as `env=prod`; may repeat
        #[arg(long, value_name = "RULE")]
        labels_rule: Vec<LabelRule>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show the inputs of a deployment
    Inputs { deployment_id: String },
    /// Show a deployment's outputs as they are now
    Outputs { deployment_id: String },
    /// Show a deployment's capabilities as they are now
    Capabilities { deployment_id: String },
    /// Delete a deployment that has been uninstalled; its state history is kept
    Delete {
        deployment_id: String,
        /// Delete it even if it is in use or has resources, which are left running, unmanaged
        #[arg(short, long)]
        force: bool,
        /// Delete its executions and their events too
        #[arg(short = 'l', long)]
        with_logs: bool,
    },
    /// Run a deployment's workflows at set times
    #[command(subcommand)]
    Schedule(Box<super::schedules::Command>),
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Create {
                deployment_id,
                blueprint_id,
                inputs,
                display_name,
                generate_id,
                labels,
                visibility,
                approval,
                rollback_on_failure,
                ..
            } => {
                let new = NewDeployment {
                    id: deployment_id.map_or(
                        if generate_id { NewId::Generated } else { NewId::OfBlueprint },
                        NewId::Given,
                    ),
                    inputs: arguments::read("-i", &inputs.inputs)?,
                    display_name,
                    labels,
                    approval: approval.rule(),
                    rollback_on_failure,
                    visibility: visibility.or_default(),
                };
                let deployment = client.call(&CREATE, (blueprint_id, new))?;
                let id = cell(&deployment.get("id"));
                let sentence = format!(
                    "Created the deployment {id}. To install it: kedge executions start install -d {id}"
                );
                output.done(deployment, &sentence);
            }
            Self::History { deployment_id, options } => {
                let rows = client.call(&UPDATES, deployment_id)?;
                let columns = [
                    "id",
                    "deployment_id",
                    "state",
                    "created_at",
                    "created_by",
                    "old_blueprint_id",
                    "new_blueprint_id",
                ];
                listing::print(output, &options, "updates", &columns, rows)?;
            }
            Self::GetUpdate { update_id } => output.row(&client.call(&GET_UPDATE, update_id)?),
            Self::Labels(command) => command.run(&client, output)?,
            Self::List { blueprint_id, labels_rule, options } => {
                let plural =
                    if labels_rule.is_empty() { "deployments" } else { "deployments with such labels" };
                let (rows, mut columns) =
                    (client.call(&LIST, (blueprint_id, labels_rule))?, COLUMNS.to_vec());
                columns.extend(rows.iter().any(|row| !row.get("attention").is_null()).then_some("attention"));
                listing::print(output, &options, plural, &columns, rows)?;
            }
            Self::Update(update) => update.run(&client, output)?,
            Self::Revisions { deployment_id, options } => {
                let rows = client.call(&REVISIONS, deployment_id)?;
                let mut columns =
                    vec!["revision", "blueprint_id", "created_at", "execution_id", "current", "note"];
                if rows.iter().any(|row| !row.get("commit").is_null()) {
                    columns.extend(["commit", "pull_request", "merged_by"]);
                }
                listing::print(output, &options, "revisions", &columns, rows)?;
            }
            Self::Inputs { deployment_id } => output.object(client.call(&INPUTS, deployment_id)?),
            Self::Outputs { deployment_id } => print_values(client.call(&OUTPUTS, deployment_id)?, output)?,
            Self::Capabilities { deployment_id } => {
                print_values(client.call(&CAPABILITIES, deployment_id)?, output)?
            }
            Self::Schedule(command) => command.run(&client, output)?,
            Self::Delete { deployment_id: id, force, with_logs } => {
                client.call(&DELETE, Deletion { id: id.clone(), force, with_logs })?;
                output.done(json!({"id": id}), &format!("Deleted the deployment {id}."));
            }
        }
        Ok(())
    }
}

fn print_values(ShownValues { entries, problems }: ShownValues, output: &Output) -> Result<()> {
    let shown = entries.into_iter().map(|(name, (value, description))| {
        (name, if output.json { json!({"value": value, "description": description}) } else { value })
    });
    output.object(Json::Object(shown.collect()));
    problems
}
