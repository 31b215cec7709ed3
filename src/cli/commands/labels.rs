//! `kedge deployments labels`.

use clap::Subcommand;
use indexmap::IndexMap;
use serde_json::json;

use crate::cli::options::label;
use crate::cli::output::Output;
use crate::client::Client;
use crate::client::calls::deployments::{ADD_LABELS, DELETE_LABELS, LABELS};
use crate::model::{Error, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Show a deployment's labels
    List { deployment_id: String },
    /// Add labels to a deployment
    Add {
        /// As `key:value,key:value`
        labels: String,
        deployment_id: String,
    },
    /// Take labels from a deployment
    Delete {
        /// As `key:value,key`; a key alone stands for all of its values
        labels: String,
        deployment_id: String,
    },
}

impl Command {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let labels = match self {
            Self::List { deployment_id } => client.call(&LABELS, deployment_id)?,
            Self::Add { labels, deployment_id } => {
                let new = labels.split(',').map(label).collect::<Result<_, _>>().map_err(Error::new)?;
                client.call(&ADD_LABELS, (deployment_id, new))?
            }
            Self::Delete { labels, deployment_id } => {
                let texts = labels.split(',').map(|text| text.trim().to_owned());
                client.call(&DELETE_LABELS, (deployment_id, texts.collect()))?
            }
        };
        let mut by_key = IndexMap::<_, Vec<_>>::new();
        labels.iter().for_each(|(key, value)| by_key.entry(key).or_default().push(value));
        output.object(json!(by_key));
        Ok(())
    }
}
