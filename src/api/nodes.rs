//! Nodes and their instances.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Object, Owner, word};
use super::{Row, ToRow, to_json};
use crate::blueprint;
use crate::executor::Deployment;
use crate::model::{Instance, Reveal, Value};
use crate::store::StoredDeployment;

/// The parameters of a list of nodes. The counts come whether or not `_instance_counts` asks for them.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FindNodes {
    pub deployment_id: Vec<String>,
    pub _evaluate_functions: bool,
    pub _instance_counts: bool,
}

/// The parameter for reading an instance.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ReadInstance {
    pub _evaluate_functions: bool,
}

/// A request to replace the runtime properties that were read at `version`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["runtime_properties"]))]
pub struct UpdateInstance {
    pub runtime_properties: Object,
    pub version: Option<u32>,
}

/// The parameter that replaces runtime properties at whatever version.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OverwriteInstance {
    pub force: bool,
}

/// A node of a deployment.
#[derive(Serialize, JsonSchema)]
pub struct Node {
    pub id: String,
    pub deployment_id: String,
    pub blueprint_id: String,
    /// No operation runs on a host agent, so no node has a host.
    pub host_id: Option<String>,
    pub r#type: String,
    pub number_of_instances: usize,
    pub planned_number_of_instances: usize,
    pub drifted_instances: usize,
    pub unavailable_instances: usize,
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub details: Option<NodeDetails>,
}

/// What the blueprint says of a node.
#[derive(Serialize, JsonSchema)]
pub struct NodeDetails {
    pub actual_number_of_instances: usize,
    pub actual_planned_number_of_instances: usize,
    pub type_hierarchy: Vec<String>,
    pub instances: Vec<String>,
    pub properties: Json,
    pub relationships: Vec<Relationship>,
    pub operations: IndexMap<String, Operation>,
}

/// A link from a node to another.
#[derive(Serialize, JsonSchema)]
pub struct Relationship {
    pub r#type: String,
    pub target_id: String,
    pub properties: Json,
}

/// An operation of a node. A viewer gets none of its keys, since any may hold the text of a script.
#[derive(Default, Serialize, JsonSchema)]
pub struct Operation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implementation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Json>,
    /// The implementation again, under the name that `cfy` reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
}

/// An instance as it is listed.
#[derive(Serialize, JsonSchema)]
pub struct InstanceSummary {
    pub id: String,
    pub deployment_id: String,
    pub host_id: Option<String>,
    pub node_id: String,
    pub index: usize,
    pub state: String,
    pub removed: bool,
    #[serde(flatten)]
    pub owner: Owner,
}

/// An instance with its properties. It is written through a `Row`, since they may be as large as a state.
#[derive(JsonSchema)]
pub struct NodeInstance {
    #[schemars(flatten)]
    pub summary: InstanceSummary,
    /// What an update of the runtime properties has to name.
    pub version: Option<u32>,
    #[schemars(with = "Object")]
    pub runtime_properties: (Value, Reveal),
    pub system_properties: Json,
}

impl NodeDetails {
    pub fn new(deployment: &Deployment, node: &blueprint::Node, reveal: Reveal) -> Self {
        let positions = deployment.instances_of(&node.id);
        let relationship = |own: &blueprint::Relationship| Relationship {
            r#type: own.type_name().to_owned(),
            target_id: own.target_id.clone(),
            properties: own.properties.to_json(reveal),
        };
        let operation = |own: &blueprint::Operation| match (reveal, Some(own.implementation.clone())) {
            (Reveal::Public, _) => Operation::default(),
            (_, name) => Operation {
                implementation: name.clone(),
                inputs: Some(own.inputs.to_json(reveal)),
                operation: name,
            },
        };
        Self {
            actual_number_of_instances: positions.len(),
            actual_planned_number_of_instances: positions.len(),
            type_hierarchy: node.type_hierarchy.clone(),
            instances: positions.iter().map(|position| deployment.instances[*position].id.clone()).collect(),
            properties: node.properties.to_json(reveal),
            relationships: node.relationships.iter().map(relationship).collect(),
            operations: node.operations.iter().map(|(name, own)| (name.clone(), operation(own))).collect(),
        }
    }
}

impl InstanceSummary {
    pub fn new(deployment: &StoredDeployment, instance: &Instance) -> Self {
        Self {
            id: instance.id.clone(),
            deployment_id: deployment.id.clone(),
            host_id: None,
            node_id: instance.node_id.clone(),
            index: instance.index,
            state: word(instance.state),
            removed: instance.is_removed,
            owner: Owner::new(&deployment.details.visibility, &deployment.details.created_by),
        }
    }
}

impl ToRow for NodeInstance {
    fn to_row(self) -> Row {
        let (mut object, (properties, reveal)) = (to_json(&self.summary), self.runtime_properties);
        self.version.into_iter().for_each(|version| object["version"] = version.into());
        let mut row = Row::with_large(object, "runtime_properties", properties, reveal);
        row.object["system_properties"] = self.system_properties;
        row
    }
}
