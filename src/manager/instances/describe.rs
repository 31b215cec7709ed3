//! Nodes and instances as the front doors give them.

use serde_json::Value as Json;

use super::round_trip::properties_version;
use crate::api::nodes::{InstanceSummary, Node, NodeDetails, NodeInstance};
use crate::api::{Owner, readable};
use crate::blueprint;
use crate::executor::Deployment;
use crate::manager::Instances;
use crate::model::{Instance, Map, Result, Reveal, WITHHELD};
use crate::store::StoredDeployment;

impl Instances<'_> {
    /// The node's details are left out unless there is a `reveal` to show them with.
    pub fn describe_node(
        &self,
        deployment: &Deployment,
        node: &blueprint::Node,
        reveal: Option<Reveal>,
    ) -> Result<Node> {
        let stored = &deployment.stored;
        let instances =
            deployment.instances_of(&node.id).iter().map(|position| &deployment.instances[*position]);
        Ok(Node {
            id: node.id.clone(),
            deployment_id: stored.id.clone(),
            blueprint_id: stored.blueprint_id.clone(),
            host_id: None,
            r#type: node.type_name().to_owned(),
            number_of_instances: instances.len(),
            planned_number_of_instances: instances.len(),
            drifted_instances: self.count_drifted(stored.key, instances.clone())?,
            unavailable_instances: self.count_unavailable(stored.key, instances)?,
            owner: Owner::new(&stored.details.visibility, &stored.details.created_by),
            details: reveal.map(|reveal| NodeDetails::new(deployment, node, reveal)),
        })
    }

    /// The version is worked out only on request, since that reads every property once more.
    pub fn describe(
        &self,
        (deployment, instance): &(StoredDeployment, Instance),
        with_version: bool,
        reveal: Reveal,
    ) -> Result<NodeInstance> {
        // A program would not expect a note in the place of `resources`, so what is withheld whole is left out.
        let properties = self.runtime_properties(deployment, instance)?.into_iter();
        let properties: Map =
            properties.filter(|(_, value)| reveal.placeholder(value) != Some(WITHHELD)).collect();
        let mut system_properties = self.system_properties(deployment, instance)?.to_json(reveal);
        cut_texts(&mut system_properties, reveal);
        Ok(NodeInstance {
            summary: InstanceSummary::new(deployment, instance),
            version: with_version.then(|| properties_version(&properties)),
            runtime_properties: (properties.into(), reveal),
            system_properties,
        })
    }
}

/// Any text in the result of a check may be an error.
fn cut_texts(shown: &mut Json, reveal: Reveal) {
    match shown {
        Json::String(text) => *text = readable(text, reveal),
        Json::Array(items) => items.iter_mut().for_each(|item| cut_texts(item, reveal)),
        Json::Object(entries) => entries.values_mut().for_each(|entry| cut_texts(entry, reveal)),
        _ => {}
    }
}
