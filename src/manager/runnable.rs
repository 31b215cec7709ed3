//! Whether kedge can run a plan. All that it cannot is refused at once, before anything runs.

use crate::blueprint::{self, InstanceRef, Node, Plan};
use crate::executor::Unknowns;
use crate::model::{Error, Map, Result, Value};
use crate::{plugin, workflow};

pub fn check(plan: &Plan) -> Result<()> {
    let of_nodes =
        plan.nodes.values().flat_map(|node| plugin::refusals(plan, node, &known_properties(plan, node)));
    Error::all(of_nodes.chain(workflow::refusals(plan)))
}

fn known_properties(plan: &Plan, node: &Node) -> Map {
    let own = InstanceRef { id: node.id.clone(), node_id: node.id.clone(), index: 1 };
    let known =
        |value| blueprint::evaluate(value, plan, Some(&own), &Unknowns).unwrap_or_else(|_| Value::unknown());
    node.properties.iter().map(|(name, value)| (name.clone(), known(value))).collect()
}
