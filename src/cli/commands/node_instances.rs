//! `kedge node-instances`.

use clap::{Args, Subcommand, ValueEnum};

use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::cli::{arguments, client};
use crate::client::calls::instances::{EDIT, FindInstances, GET, LIST, PropertyEdit, SET_STATE};
use crate::manager::Edit;
use crate::model::{InstanceState, Result};

#[derive(Subcommand)]
pub enum Command {
    /// List node instances; --json adds their runtime properties
    List {
        /// Only those of this deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: Option<String>,
        /// Only those of this node
        #[arg(short, long, value_name = "NODE")]
        node_name: Option<String>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a node instance, with its runtime properties
    Get { node_instance_id: String },
    /// Merge values into the runtime properties
    UpdateRuntime(Change),
    /// Remove keys from the runtime properties
    DeleteRuntime(Change),
    /// Say that an instance is installed, or is not, without running its operations
    SetState { node_instance_id: String, state: State },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum State {
    /// `install` passes over it, and `uninstall` runs its operations
    Started,
    /// `install` runs its operations, and `uninstall` passes over it
    Uninitialized,
}

#[derive(Args)]
pub struct Change {
    node_instance_id: String,
    /// As `a.b=v`, JSON, YAML or a file; to delete, `a.b` is enough; may repeat
    #[arg(short, long, required = true)]
    properties: Vec<String>,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        let edit = |instance_id, edit, properties| {
            client.call(&EDIT, PropertyEdit { instance_id, edit, properties })
        };
        let instance = match self {
            Self::List { deployment_id, node_name: node_id, options } => {
                let rows = client
                    .call(&LIST, FindInstances { deployment_id, node_id, with_properties: output.json })?;
                let columns = ["id", "deployment_id", "node_id", "state", "removed"];
                return listing::print(output, &options, "node instances", &columns, rows);
            }
            Self::Get { node_instance_id } => client.call(&GET, node_instance_id)?,
            Self::UpdateRuntime(Change { node_instance_id, properties }) => {
                edit(node_instance_id, Edit::Merge, arguments::read("-p", &properties)?)?
            }
            Self::DeleteRuntime(Change { node_instance_id, properties }) => {
                let with_value = |text: &String| {
                    arguments::read("-p", std::slice::from_ref(text))
                        .or_else(|_| arguments::read("-p", &[format!("{text}=")]))
                };
                let keys: Vec<_> = properties.iter().map(with_value).collect::<Result<_>>()?;
                edit(node_instance_id, Edit::Remove, keys.concat())?
            }
            Self::SetState { node_instance_id, state } => {
                let state = match state {
                    State::Started => InstanceState::Started,
                    State::Uninitialized => InstanceState::Uninitialized,
                };
                client.call(&SET_STATE, (node_instance_id, state))?
            }
        };
        output.row(&instance);
        Ok(())
    }
}
