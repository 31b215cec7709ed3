//! `kedge nodes`.

use clap::Subcommand;
use serde_json::{Value as Json, json};

use crate::blueprint::{Node, Operations};
use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::{Output, extended, owned};
use crate::executor::Deployment;
use crate::manager::Manager;
use crate::model::{Result, Reveal};
use crate::store::StoredDeployment;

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
                for stored in manager.deployments_named(deployment_id.as_deref())? {
                    let deployment = manager.load_deployment(&stored)?;
                    for node in deployment.plan.nodes.values() {
                        rows.push(row(&manager, &stored, &deployment, node)?);
                    }
                }
                let columns = ["id", "deployment_id", "type", "number_of_instances", "drifted_instances"];
                listing::print(output, &options, "nodes", &columns, rows)
            }
            Self::Get { node_id, deployment_id } => {
                let stored = manager.deployment(&deployment_id)?;
                let deployment = manager.load_deployment(&stored)?;
                let node = manager.node(&deployment, &node_id)?;
                output.object(&extended(
                    row(&manager, &stored, &deployment, node)?,
                    details(&deployment, node, output.reveal),
                ));
                Ok(())
            }
        }
    }
}

/// No operation runs on a host agent, so no node has a host.
fn row(manager: &Manager, stored: &StoredDeployment, deployment: &Deployment, node: &Node) -> Result<Json> {
    let instances = deployment.instances_of(&node.id).iter().map(|position| &deployment.instances[*position]);
    let row = json!({
        "id": node.id,
        "deployment_id": stored.id,
        "blueprint_id": stored.blueprint_id,
        "host_id": null,
        "type": node.type_name(),
        "number_of_instances": instances.len(),
        "planned_number_of_instances": instances.len(),
        "drifted_instances": manager.count_drifted(stored.key, instances.clone())?,
        "unavailable_instances": manager.count_unavailable(stored.key, instances.clone())?,
    });
    Ok(owned(row, &stored.details.visibility, &stored.details.created_by))
}

fn details(deployment: &Deployment, node: &Node, reveal: Reveal) -> Json {
    let instances =
        deployment.instances_of(&node.id).iter().map(|position| &deployment.instances[*position].id);
    let instances: Vec<&String> = instances.collect();
    let relationships = node.relationships.iter().map(|relationship| {
        json!({"type": relationship.type_name(), "target_id": relationship.target_id, "properties": relationship.properties.to_json(reveal)})
    });
    json!({
        "actual_number_of_instances": instances.len(),
        "actual_planned_number_of_instances": instances.len(),
        "type_hierarchy": node.type_hierarchy,
        "instances": instances,
        "properties": node.properties.to_json(reveal),
        "relationships": relationships.collect::<Json>(),
        "operations": operations(&node.operations, reveal),
    })
}

fn operations(operations: &Operations, reveal: Reveal) -> Json {
    let each = operations.iter().map(|(name, operation)| {
        (
            name.clone(),
            json!({"implementation": operation.implementation, "inputs": operation.inputs.to_json(reveal)}),
        )
    });
    Json::Object(each.collect())
}
