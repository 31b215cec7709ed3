//! `kedge nodes`.

use clap::Subcommand;

use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::Output;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// List nodes
    List {
        /// Only those of this deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: Option<String>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a node, with its properties, operations and relationships
    Get {
        node_id: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
    },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let manager = manager()?;
        match self {
            Self::List { deployment_id, options } => {
                let mut rows = Vec::new();
                for stored in manager.instances().named_deployments(deployment_id.as_deref())? {
                    let deployment = manager.deployments().load(&stored)?;
                    for node in deployment.topology.nodes.values() {
                        rows.push(manager.instances().describe_node(&deployment, node, None)?);
                    }
                }
                let columns = ["id", "deployment_id", "type", "number_of_instances", "drifted_instances"];
                listing::print(output, &options, "nodes", &columns, rows)
            }
            Self::Get { node_id, deployment_id } => {
                let deployment = manager.deployments().load(&manager.deployments().get(&deployment_id)?)?;
                let node = manager.instances().node(&deployment, &node_id)?;
                output.object(manager.instances().describe_node(&deployment, node, Some(output.reveal))?);
                Ok(())
            }
        }
    }
}
