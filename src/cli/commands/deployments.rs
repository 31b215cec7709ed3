//! `kedge deployments`.

use clap::Subcommand;
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::api::labels::LabelRule;
use crate::api::labels_text;
use crate::blueprint::{self, Topology};
use crate::cli::listing::{self, ListOptions};
use crate::cli::options::{ApprovalFlags, Inputs, Visibility, label};
use crate::cli::output::Output;
use crate::cli::{arguments, manager};
use crate::manager::{Manager, NewDeployment, NewId, Values};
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
        /// There are no plugins to install, and so none to check for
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
        let manager = manager()?;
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
                let deployment = manager.deployments().create(&blueprint_id, &new)?;
                let id = &deployment.id;
                let sentence = format!(
                    "Created the deployment {id}. To install it: kedge executions start install -d {id}"
                );
                output.done(manager.deployments().describe(&deployment, labels_text)?, &sentence);
            }
            Self::History { deployment_id, options } => {
                let deployment = deployment_id.map(|id| manager.deployments().get(&id)).transpose()?;
                let updates = manager.changes().updates(deployment.iter().map(|own| own.key).collect())?;
                let rows = updates
                    .iter()
                    .map(|own| manager.changes().summary_of_update(own))
                    .collect::<Result<Vec<_>>>()?;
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
            Self::GetUpdate { update_id } => {
                output.object(manager.changes().describe_update(&update_id, output.reveal)?)
            }
            Self::Labels(command) => command.run(&manager, output)?,
            Self::List { blueprint_id, labels_rule, options } => {
                let mut deployments = manager.deployments().labelled(&labels_rule)?;
                if let Some(id) = blueprint_id {
                    let blueprint = manager.blueprints().get(&id)?;
                    deployments.retain(|deployment| deployment.blueprint_id == blueprint.id);
                }
                let rows =
                    deployments.iter().map(|stored| manager.deployments().describe(stored, labels_text));
                let (rows, mut columns) = (rows.collect::<Result<Vec<_>>>()?, COLUMNS.to_vec());
                columns.extend(rows.iter().any(|row| row.attention.is_some()).then_some("attention"));
                let plural =
                    if labels_rule.is_empty() { "deployments" } else { "deployments with such labels" };
                listing::print(output, &options, plural, &columns, rows)?;
            }
            Self::Update(update) => update.run(&manager, output)?,
            Self::Revisions { deployment_id, options } => {
                super::rollback::list(&manager, &deployment_id, &options, output)?
            }
            Self::Inputs { deployment_id } => {
                let deployment = manager.deployments().load(&manager.deployments().get(&deployment_id)?)?;
                output.object(deployment.topology.inputs.to_json(output.reveal));
            }
            Self::Outputs { deployment_id } => {
                values(&manager, &deployment_id, |topology| &topology.outputs, output)?
            }
            Self::Capabilities { deployment_id } => {
                values(&manager, &deployment_id, |topology| &topology.capabilities, output)?
            }
            Self::Schedule(command) => command.run(&manager, output)?,
            Self::Delete { deployment_id, force, with_logs } => {
                manager.deployments().delete(&deployment_id, force, with_logs)?;
                output
                    .done(json!({"id": deployment_id}), &format!("Deleted the deployment {deployment_id}."));
            }
        }
        Ok(())
    }
}

fn values(
    manager: &Manager,
    id: &str,
    section: fn(&Topology) -> &IndexMap<String, blueprint::Output>,
    output: &Output,
) -> Result<()> {
    let Values { entries, problems } = manager.deployments().values(id, section)?;
    let shown = entries.into_iter().map(|(name, blueprint::Output { value, description })| {
        let value = value.to_json(output.reveal);
        (name, if output.json { json!({"value": value, "description": description}) } else { value })
    });
    output.object(Json::Object(shown.collect()));
    problems
}
