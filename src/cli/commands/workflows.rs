//! `kedge workflows`.

use clap::Subcommand;
use serde_json::{Value as Json, json};

use crate::blueprint::{Parameter, Workflow};
use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::{Output, extended};
use crate::executor::Deployment;
use crate::model::{Result, Reveal};
use crate::store::StoredDeployment;
use crate::workflow;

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
        let stored = manager.deployment(deployment_id)?;
        let deployment = manager.load_deployment(&stored)?;
        match self {
            Self::List { all, .. } => {
                let rows = deployment
                    .plan
                    .workflows
                    .iter()
                    .map(|(name, workflow)| row(&stored, &deployment, name, workflow));
                let rows = rows.filter(|row| all || row["is_available"] == true).collect();
                listing::print(
                    output,
                    &ListOptions::default(),
                    "workflows",
                    &["name", "deployment_id", "is_available"],
                    rows,
                )
            }
            Self::Get { workflow_id, .. } => {
                let workflow = manager.workflow(&deployment, &workflow_id)?;
                let parameters = workflow
                    .parameters
                    .iter()
                    .map(|(name, declared)| (name.clone(), parameter(declared, output.reveal)));
                let more = json!({"parameters": Json::Object(parameters.collect())});
                output.object(&extended(row(&stored, &deployment, &workflow_id, &workflow), more));
                Ok(())
            }
        }
    }
}

fn row(stored: &StoredDeployment, deployment: &Deployment, name: &str, workflow: &Workflow) -> Json {
    json!({
        "name": name,
        "blueprint_id": stored.blueprint_id,
        "deployment_id": stored.id,
        "availability_rules": workflow.availability_rules.as_ref().map(|rules| rules.to_json(Reveal::No)),
        "is_available": workflow::check_available(workflow, deployment.subject()).is_ok(),
    })
}

/// Only the keys that were declared, since a missing `default` is how `cfy` marks a mandatory one.
fn parameter(declared: &Parameter, reveal: Reveal) -> Json {
    let entries = [
        ("type", declared.type_name.as_deref().map(Json::from)),
        ("default", declared.default.as_ref().map(|default| default.to_json(reveal))),
        ("description", declared.description.as_deref().map(Json::from)),
    ];
    Json::Object(entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect())
}
