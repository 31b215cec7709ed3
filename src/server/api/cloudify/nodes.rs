//! Nodes.

use std::rc::Rc;

use serde_json::json;

use super::common::refuse_evaluation;
use crate::api::nodes::{FindNodes, Node};
use crate::executor::Deployment;
use crate::server::api::listing::List;
use crate::server::api::{get, listing};
use crate::server::call::Call;
use crate::server::reply::Answer;
use crate::server::route::Route;

pub fn routes() -> Vec<Route> {
    let summary = "List nodes; a viewer gets only the names of their operations";
    vec![get("/nodes", summary).lists(list).query::<FindNodes>()]
}

fn list(call: &Call) -> Answer<List<Node>> {
    refuse_evaluation(call.query::<FindNodes>()?._evaluate_functions)?;
    let (instances, reveal, mut all) = (call.manager.instances(), call.reveal()?, Vec::new());
    for stored in listing::of_named_deployments(call, |id| instances.named_deployments(id))? {
        let deployment = Rc::new(call.manager.deployments().load(&stored)?);
        all.extend((0..deployment.topology.nodes.len()).map(|position| (Rc::clone(&deployment), position)));
    }
    let cheap_keys = |(deployment, position): &(Rc<Deployment>, usize)| {
        let node = &deployment.topology.nodes[*position];
        json!({"id": node.id, "deployment_id": deployment.stored.id, "type": node.type_name()})
    };
    listing::list(call, all, cheap_keys, |(deployment, position)| {
        Ok(instances.describe_node(deployment, &deployment.topology.nodes[*position], Some(reveal))?)
    })
}
