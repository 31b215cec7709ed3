//! `kedge workflows`.

use clap::Subcommand;

use crate::api::deployments::Workflow;
use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::Output;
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
        let manager = manager()?;
        let (Self::List { deployment_id, .. } | Self::Get { deployment_id, .. }) = &self;
        let deployment = manager.deployments().load(&manager.deployments().get(deployment_id)?)?;
        match self {
            Self::List { all, .. } => {
                let rows = deployment
                    .topology
                    .workflows
                    .iter()
                    .map(|(name, workflow)| Workflow::new(&deployment, name, workflow, None));
                let rows = rows.filter(|row| all || row.is_available);
                listing::print(
                    output,
                    &ListOptions::default(),
                    "workflows",
                    &["name", "deployment_id", "is_available"],
                    rows,
                )
            }
            Self::Get { workflow_id, .. } => {
                let workflow = manager.executions().workflow(&deployment, &workflow_id)?;
                output.object(Workflow::new(&deployment, &workflow_id, &workflow, Some(output.reveal)));
                Ok(())
            }
        }
    }
}
