//! Whether kedge can run a plan. All that it cannot is refused at once, before anything runs.

use crate::blueprint::{self, InstanceRef, Node, Plan, Runtime};
use crate::model::{Error, Map, Result, Value};
use crate::{plugin, workflow};

pub fn check(plan: &Plan) -> Result<()> {
    let of_nodes =
        plan.nodes.values().flat_map(|node| plugin::refusals(plan, node, &known_properties(plan, node)));
    Error::all(
        of_nodes
            .chain(workflow::refusals(plan))
            .chain(plan.needs_of_a_manager())
            .chain(plan.unmet_minimums()),
    )
}

fn known_properties(plan: &Plan, node: &Node) -> Map {
    let own = InstanceRef { id: node.id.clone(), node_id: node.id.clone(), index: 1 };
    let known =
        |value| blueprint::evaluate(value, plan, Some(&own), &Unknowns).unwrap_or_else(|_| Value::unknown());
    node.properties.iter().map(|(name, value)| (name.clone(), known(value))).collect()
}

/// For checking a blueprint: all that only a run can tell is unknown.
struct Unknowns;

impl Runtime for Unknowns {
    fn knows_nothing(&self) -> bool {
        true
    }

    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        Ok(Some(InstanceRef { id: reference.to_owned(), node_id: reference.to_owned(), index: 1 }))
    }

    fn runtime_property(&self, _: &str, _: &str) -> Result<Option<Value>> {
        Ok(Some(Value::unknown()))
    }

    fn instances(&self, _: &str) -> Result<Vec<InstanceRef>> {
        Ok(Vec::new())
    }

    fn capability(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn group_members(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn label(&self, _: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn system(&self, _: &str, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    fn secret(&self, _: &str) -> Result<Value> {
        Ok(Value::unknown())
    }
}
