//! `kedge nodes`.

use clap::Subcommand;

use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::client::calls::instances::{NODE, NODES};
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
        let client = client(output)?;
        match self {
            Self::List { deployment_id, options } => {
                let columns = ["id", "deployment_id", "type", "number_of_instances", "drifted_instances"];
                listing::print(output, &options, "nodes", &columns, client.call(&NODES, deployment_id)?)
            }
            Self::Get { node_id, deployment_id } => {
                client.call(&NODE, (deployment_id, node_id)).map(|row| output.row(&row))
            }
        }
    }
}
