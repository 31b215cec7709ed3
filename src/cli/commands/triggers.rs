//! `kedge triggers`.

use clap::Subcommand;
use serde_json::json;

use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, check_delivered};
use crate::cli::{arguments, client};
use crate::client::calls::access::{CREATE_TRIGGER, DELETE_TRIGGER, TRIGGERS};
use crate::manager::{NewTrigger, Start};
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Make a trigger, and print its path and, this once, its secret
    Create {
        name: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
        /// What a push starts
        #[arg(short, long, value_name = "WORKFLOW", default_value = "reload_terraform_template")]
        workflow_id: String,
        /// The workflow's parameters, as for `executions start`
        #[arg(short, long, value_name = "PARAMETERS")]
        parameters: Vec<String>,
        /// Only for pushes to this branch [default: any branch or tag]
        #[arg(long)]
        branch: Option<String>,
    },
    /// List triggers, without their secrets
    List(ListOptions),
    /// Delete a trigger
    Delete { name: String },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Create { name, deployment_id, workflow_id, parameters, branch } => {
                let start = Start {
                    workflow_id,
                    parameters: arguments::read("-p", &parameters)?,
                    ..Start::default()
                };
                output.row(&client.call(
                    &CREATE_TRIGGER,
                    NewTrigger { name: name.clone(), deployment_id, start, branch },
                )?);
                if let Err(error) = check_delivered() {
                    client.call(&DELETE_TRIGGER, name.clone())?;
                    return Err(error.within(format!("the trigger `{name}` is not kept")));
                }
            }
            Self::List(options) => {
                let rows = client.call(&TRIGGERS, ())?;
                listing::print(
                    output,
                    &options,
                    "triggers",
                    &["name", "deployment_id", "workflow_id", "branch", "path"],
                    rows,
                )?;
            }
            Self::Delete { name } => {
                client.call(&DELETE_TRIGGER, name.clone())?;
                output.done(json!({"name": name}), &format!("Deleted the trigger {name}."));
            }
        }
        Ok(())
    }
}
