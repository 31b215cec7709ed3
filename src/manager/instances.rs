//! Finding nodes and their instances.

use super::Manager;
use crate::blueprint::Node;
use crate::executor::Deployment;
use crate::model::{Error, Instance, Result};
use crate::store::StoredDeployment;

impl Manager {
    /// The named deployment, or all of them.
    pub fn deployments_named(&self, id: Option<&str>) -> Result<Vec<StoredDeployment>> {
        id.map_or_else(|| self.deployments(), |id| Ok(vec![self.deployment(id)?]))
    }

    pub fn node<'a>(&self, deployment: &'a Deployment, id: &str) -> Result<&'a Node> {
        let nodes = &deployment.topology.nodes;
        nodes.get(id).ok_or_else(|| Error::not_found("node", id, &nodes.keys().collect::<Vec<_>>()))
    }

    /// Of one deployment or all, and of one node or all.
    pub fn instances(
        &self,
        deployment_id: Option<&str>,
        node_id: Option<&str>,
    ) -> Result<Vec<(StoredDeployment, Instance)>> {
        let mut all = Vec::new();
        for deployment in self.deployments_named(deployment_id)? {
            all.extend(
                self.store
                    .instances(deployment.key)?
                    .into_iter()
                    .map(|instance| (deployment.clone(), instance)),
            );
        }
        if let Some(node_id) = node_id {
            let known: indexmap::IndexSet<&String> =
                all.iter().map(|(_, instance)| &instance.node_id).collect();
            if !known.iter().any(|known| *known == node_id) {
                return Err(Error::not_found("node", node_id, &Vec::from_iter(known)));
            }
            all.retain(|(_, instance)| instance.node_id == node_id);
        }
        Ok(all)
    }

    pub fn instance(&self, id: &str) -> Result<(StoredDeployment, Instance)> {
        // If no deployment has it, all instances are read for the suggestion.
        let mut all = self.instances(self.store.deployment_with_instance(id)?.as_deref(), None)?;
        match all.iter().position(|(_, instance)| instance.id == id) {
            Some(position) => Ok(all.swap_remove(position)),
            None => Err(Error::not_found(
                "node instance",
                id,
                &all.iter().map(|(_, instance)| &instance.id).collect::<Vec<_>>(),
            )),
        }
    }
}
