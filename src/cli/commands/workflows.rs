//! `kedge workflows`.

use clap::Subcommand;

use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::client::calls::executions::{WORKFLOW, WORKFLOWS};
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// List the workflows that can run on a deployment now
    List {
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
        /// Also those that cannot run now
        #[arg(long)]
        all: bool,
    },
    /// Show a workflow and its parameters
    Get {
        workflow_id: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
    },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::List { deployment_id, all } => {
                let (rows, columns) = (
                    client.call(&WORKFLOWS, (deployment_id, all))?,
                    ["name", "deployment_id", "is_available"],
                );
                listing::print(output, &ListOptions::default(), "workflows", &columns, rows)
            }
            Self::Get { workflow_id, deployment_id } => {
                client.call(&WORKFLOW, (deployment_id, workflow_id)).map(|row| output.row(&row))
            }
        }
    }
}
