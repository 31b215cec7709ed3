//! A deployment as a run sees it: its plan, and its instances as they stood at the start.

use std::collections::HashMap;

use crate::blueprint::{InstanceRef, Node, Plan};
use crate::model::{BlobId, DeploymentKey, Instance, Origin, Result};
use crate::store::{Store, StoredDeployment};
use crate::workflow::Subject;

pub struct Deployment {
    pub key: DeploymentKey,
    pub blueprint: BlobId,
    pub plan: Plan,
    pub instances: Vec<Instance>,
    of_node: HashMap<String, Vec<usize>>,
}

impl Deployment {
    pub fn load(store: &Store, stored: &StoredDeployment) -> Result<Self> {
        let instances = store.instances(stored.key)?;
        let mut of_node: HashMap<String, Vec<usize>> = HashMap::new();
        for (position, instance) in instances.iter().enumerate() {
            of_node.entry(instance.node_id.clone()).or_default().push(position);
        }
        let blueprint = stored.details.archive.clone();
        Ok(Self { key: stored.key, blueprint, plan: store.plan(stored.key)?, instances, of_node })
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject { plan: &self.plan, instances: &self.instances }
    }

    pub fn instances_of(&self, node_id: &str) -> &[usize] {
        self.of_node.get(node_id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn node(&self, instance: usize) -> &Node {
        &self.plan.nodes[&self.instances[instance].node_id]
    }

    pub(super) fn reference(&self, instance: usize) -> InstanceRef {
        let Instance { id, node_id, .. } = &self.instances[instance];
        InstanceRef { id: id.clone(), node_id: node_id.clone(), index: 1 }
    }

    pub(super) fn origin(&self, instance: usize) -> Origin {
        let InstanceRef { id, node_id, .. } = self.reference(instance);
        Origin { node_id, instance_id: id, operation: None, between: None }
    }
}
