//! Nodes and their instances: finding them, their runtime properties, and the history of their states.

mod describe;
mod round_trip;
pub(super) mod runtime_properties;
mod set_state;
mod state_commands;
pub(super) mod states;
mod system_properties;

use super::Instances;
use crate::blueprint::Node;
use crate::executor::Deployment;
use crate::model::{Error, Instance, Result};
use crate::store::StoredDeployment;

impl Instances<'_> {
    pub fn named_deployments(&self, id: Option<&str>) -> Result<Vec<StoredDeployment>> {
        id.map_or_else(|| self.deployments().list(), |id| Ok(vec![self.deployments().get(id)?]))
    }

    pub fn node<'a>(&self, deployment: &'a Deployment, id: &str) -> Result<&'a Node> {
        let nodes = &deployment.topology.nodes;
        nodes.get(id).ok_or_else(|| Error::not_found("node", id, &nodes.keys().collect::<Vec<_>>()))
    }

    pub fn list(
        &self,
        deployment_id: Option<&str>,
        node_id: Option<&str>,
    ) -> Result<Vec<(StoredDeployment, Instance)>> {
        let mut all = Vec::new();
        for deployment in self.named_deployments(deployment_id)? {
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

    pub fn get(&self, id: &str) -> Result<(StoredDeployment, Instance)> {
        // If no deployment has it, all instances are read for the suggestion.
        let mut all = self.list(self.store.deployment_with_instance(id)?.as_deref(), None)?;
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
