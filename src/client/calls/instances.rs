//! Nodes and their instances.

use serde::{Deserialize, Serialize};

use super::{Table, rows};
use crate::api::nodes::InstanceSummary;
use crate::api::{Row, ToRow};
use crate::client::{Call, Caller};
use crate::manager::{Arguments, Edit, as_written};
use crate::model::Role::{Operator, Viewer};
use crate::model::{InstanceState, Result};

pub const ALL: Table = &[&NODES, &NODE, &LIST, &GET, &EDIT, &SET_STATE];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindInstances {
    pub deployment_id: Option<String>,
    pub node_id: Option<String>,
    pub with_properties: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PropertyEdit {
    pub instance_id: String,
    pub edit: Edit,
    #[serde(with = "as_written")]
    pub properties: Arguments,
}

pub const NODES: Call<Option<String>, Vec<Row>> = Call::reads("nodes.list", Viewer, |caller, id| {
    let mut rows = Vec::new();
    for stored in caller.instances().named_deployments(id.as_deref())? {
        let deployment = caller.deployments().load(&stored)?;
        for node in deployment.topology.nodes.values() {
            rows.push(caller.instances().describe_node(&deployment, node, None)?.to_row());
        }
    }
    Ok(rows)
});

/// Takes the deployment and the node.
pub const NODE: Call<(String, String), Row> = Call::reads("nodes.get", Viewer, |caller, (id, node_id)| {
    let deployment = caller.deployments().load(&caller.deployments().get(&id)?)?;
    let node = caller.instances().node(&deployment, &node_id)?;
    Ok(caller.instances().describe_node(&deployment, node, Some(caller.reveal))?.to_row())
});

pub const LIST: Call<FindInstances, Vec<Row>> = Call::reads("node-instances.list", Viewer, |caller, find| {
    let instances = caller.instances().list(find.deployment_id.as_deref(), find.node_id.as_deref())?;
    if !find.with_properties {
        return Ok(rows(instances.iter().map(|(deployment, own)| InstanceSummary::new(deployment, own))));
    }
    instances.iter().map(|own| Ok(caller.instances().describe(own, false, caller.reveal)?.to_row())).collect()
});

pub const GET: Call<String, Row> =
    Call::reads("node-instances.get", Viewer, |caller, id| described(caller, &id));

pub const EDIT: Call<PropertyEdit, Row> = Call::changes("node-instances.edit", Operator, |caller, change| {
    caller.instances().edit_runtime_properties(&change.instance_id, change.edit, &change.properties)?;
    described(caller, &change.instance_id)
});

pub const SET_STATE: Call<(String, InstanceState), Row> =
    Call::changes("node-instances.set-state", Operator, |caller, (id, state)| {
        caller.instances().set_state(&id, state)?;
        described(caller, &id)
    });

fn described(caller: &Caller, id: &str) -> Result<Row> {
    Ok(caller.instances().describe(&caller.instances().get(id)?, false, caller.reveal)?.to_row())
}
