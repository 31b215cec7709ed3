//! Nodes and their instances.

use serde_json::{Value as Json, json};

use super::owned;
use crate::blueprint::{Node, Operations};
use crate::executor::Deployment;
use crate::manager::Manager;
use crate::model::{Instance, Result, Reveal};
use crate::store::StoredDeployment;

/// No operation runs on a host agent, so no node has a host.
pub fn row(manager: &Manager, deployment: &Deployment, node: &Node) -> Result<Json> {
    let stored = &deployment.stored;
    let instances = deployment.instances_of(&node.id).iter().map(|position| &deployment.instances[*position]);
    let row = json!({
        "id": node.id,
        "deployment_id": stored.id,
        "blueprint_id": stored.blueprint_id,
        "host_id": null,
        "type": node.type_name(),
        "number_of_instances": instances.len(),
        "planned_number_of_instances": instances.len(),
        "drifted_instances": manager.instances().count_drifted(stored.key, instances.clone())?,
        "unavailable_instances": manager.instances().count_unavailable(stored.key, instances.clone())?,
    });
    Ok(owned(row, &stored.details.visibility, &stored.details.created_by))
}

pub fn details(deployment: &Deployment, node: &Node, reveal: Reveal) -> Json {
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

pub fn instance_row(deployment: &StoredDeployment, instance: &Instance) -> Json {
    let row = json!({
        "id": instance.id,
        "deployment_id": deployment.id,
        "host_id": null,
        "node_id": instance.node_id,
        "index": instance.index,
        "state": instance.state,
        "removed": instance.is_removed,
    });
    owned(row, &deployment.details.visibility, &deployment.details.created_by)
}
