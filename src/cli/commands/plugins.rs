//! `kedge plugins`.

use clap::Subcommand;
use serde_json::json;

use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, cell};
use crate::client::calls::plugins::{DELETE, GET, LIST, UPLOAD};
use crate::model::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Store a plugin, so that blueprints can import it
    Upload {
        /// A wagon, a wheel, or the plugin's source as a folder or an archive
        #[arg(value_name = "PATH_OR_URL")]
        location: String,
        /// Its YAML, by path or URL; may repeat, as for `plugin_1_4.yaml` [default: those that it holds]
        #[arg(short, long, value_name = "YAML")]
        yaml_path: Vec<String>,
    },
    /// List the uploaded plugins
    List(ListOptions),
    /// Show a plugin
    Get {
        /// Its id, or its package's name if there is one version
        id: String,
    },
    /// Delete a plugin that no deployment uses
    Delete {
        /// Its id, or its package's name if there is one version
        id: String,
        /// Delete it even if a deployment uses it
        #[arg(short, long)]
        force: bool,
    },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Upload { location, yaml_path } => {
                let plugin = client.call(&UPLOAD, client.home().pack_plugin(&location, &yaml_path)?)?;
                let id = cell(&plugin.get("id"));
                output.done(plugin, &format!("Uploaded the plugin {id}."));
            }
            Self::List(options) => {
                let columns = ["id", "package_name", "package_version", "created_by", "uploaded_at"];
                listing::print(output, &options, "plugins", &columns, client.call(&LIST, ())?)?;
            }
            Self::Get { id } => output.row(&client.call(&GET, id)?),
            Self::Delete { id, force } => {
                client.call(&DELETE, (id.clone(), force))?;
                output.done(json!({"id": id}), &format!("Deleted the plugin {id}."));
            }
        }
        Ok(())
    }
}
