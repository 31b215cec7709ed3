//! `kedge deployments labels`.

use clap::Subcommand;
use indexmap::IndexMap;
use serde_json::json;

use crate::cli::options::label;
use crate::cli::output::Output;
use crate::manager::Manager;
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
    pub fn run(self, manager: &Manager, output: &Output) -> Result<()> {
        let deployments = manager.deployments();
        let stored = match self {
            Self::List { deployment_id } => deployments.get(&deployment_id)?,
            Self::Add { labels, deployment_id } => deployments.edit_labels(&deployment_id, |own| {
                labels
                    .split(',')
                    .try_for_each(|text| label(text).map(|new| own.push(new)).map_err(Error::new))
            })?,
            Self::Delete { labels, deployment_id } => deployments.edit_labels(&deployment_id, |own| {
                labels.split(',').try_for_each(|text| remove(own, text.trim()))
            })?,
        };
        let mut by_key = IndexMap::<_, Vec<_>>::new();
        stored.details.labels.iter().for_each(|(key, value)| by_key.entry(key).or_default().push(value));
        output.object(json!(by_key));
        Ok(())
    }
}

fn remove(labels: &mut Vec<(String, String)>, text: &str) -> Result<()> {
    let known: Vec<String> = labels.iter().map(|(key, value)| format!("{key}:{value}")).collect();
    labels.retain(|(key, value)| key != text && format!("{key}:{value}") != text);
    if labels.len() == known.len() { Err(Error::not_found("label", text, &known)) } else { Ok(()) }
}
