//! Nodes.

use std::rc::Rc;

use axum::http::Method;
use serde_json::{Value as Json, json};

use super::common::{is_viewer, refuse_evaluation};
use crate::executor::Deployment;
use crate::model::{Reveal, Role};
use crate::server::api::{listing, route};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;
use crate::view::{extended, nodes};

const NODE: &str = "id, deployment_id, blueprint_id, host_id, type, type_hierarchy:array, number_of_instances:integer, \
    planned_number_of_instances:integer, actual_number_of_instances:integer, actual_planned_number_of_instances:integer, \
    drifted_instances:integer, unavailable_instances:integer, instances:array, properties:object, relationships:array, \
    operations:object, visibility, tenant_name, created_by";

pub fn routes() -> Vec<Route> {
    // The counts come whether or not `_instance_counts` asks for them.
    vec![
        route(
            Method::GET,
            "/nodes",
            Role::Viewer,
            "List nodes; a viewer gets only the names of their operations",
            list,
        )
        .query("deployment_id, _evaluate_functions:boolean, _instance_counts:boolean")
        .lists(NODE),
    ]
}

fn list(call: &Call) -> Answer {
    refuse_evaluation(call)?;
    let (reveal, mut all) = (call.reveal()?, Vec::new());
    for stored in listing::of_named_deployments(call, |id| call.manager.instances().named_deployments(id))? {
        let deployment = Rc::new(call.manager.deployments().load(&stored)?);
        all.extend((0..deployment.topology.nodes.len()).map(|position| (Rc::clone(&deployment), position)));
    }
    let brief = |(deployment, position): &(Rc<Deployment>, usize)| {
        let node = &deployment.topology.nodes[*position];
        json!({"id": node.id, "deployment_id": deployment.stored.id, "type": node.type_name()})
    };
    listing::list(call, all, brief, |(deployment, position)| in_full(call, deployment, *position, reveal))
}

fn in_full(call: &Call, deployment: &Deployment, position: usize, reveal: Reveal) -> Answer<Json> {
    let node = &deployment.topology.nodes[position];
    let mut details = nodes::details(deployment, node, reveal);
    for operation in details["operations"].as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        // The text of a script may be the implementation, or one of the inputs.
        if is_viewer(call) {
            *operation = json!({});
        } else {
            operation["operation"] = operation["implementation"].clone();
        }
    }
    Ok(extended(nodes::row(&call.manager, deployment, node)?, details))
}
