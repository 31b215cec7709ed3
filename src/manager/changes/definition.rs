//! All that a deployment is made of, as an update wants it or a revision keeps it.
//!
//! It is stored as JSON: a field may be added, with a default, but never renamed.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::blueprint::{PlannedInstance, Topology};
use crate::executor::Deployment;
use crate::manager::Changes;
use crate::model::{BlobId, Instance, InstanceState, Result};
use crate::plugin::{self, Kept, UnloggedHistory};
use crate::store::BlueprintDetails;

/// A definition is all that a deployment is made of: its blueprint, its topology and its instances.
#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    pub blueprint_id: String,
    pub archive: BlobId,
    pub blueprint: BlueprintDetails,
    #[serde(rename = "plan")]
    pub topology: Topology,
    pub members: Vec<Member>,
    /// These labels are added to the deployment's own.
    pub labels: Vec<(String, String)>,
    /// The user's own, if its files have just been read from there.
    #[serde(default)]
    pub folder: Option<String>,
    /// Whether it is a revision from a kedge that logs moves, imports and forgets.
    #[serde(default)]
    pub has_edit_log: bool,
    /// By instance, for a rollback to a revision that has no such log.
    #[serde(default, skip_serializing_if = "HashMap::is_empty")]
    pub unlogged: HashMap<String, UnloggedHistory>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Member {
    pub node_id: String,
    pub index: usize,
    /// This id is used if the deployment has no instance at this node and index.
    pub id: String,
    pub is_installed: bool,
    /// In a revision, this records the instance's last apply.
    pub pin: Option<serde_json::Value>,
    /// The state that this has left. It tells two revisions apart, and where each resource was then. It is never restored.
    #[serde(default)]
    pub state: Option<BlobId>,
}

/// The id that the instance of a node with an index has, or is to get.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InstanceIds(HashMap<String, Vec<(usize, String)>>);

impl InstanceIds {
    pub fn of(&self, planned: &PlannedInstance) -> Option<String> {
        self.0
            .get(&planned.node_id)?
            .iter()
            .find(|(index, _)| *index == planned.index)
            .map(|(_, id)| id.clone())
    }
}

impl From<&Deployment> for InstanceIds {
    fn from(deployment: &Deployment) -> Self {
        let mut ids = Self::default();
        for instance in deployment.instances.iter().filter(|own| !own.is_removed) {
            ids.0.entry(instance.node_id.clone()).or_default().push((instance.index, instance.id.clone()));
        }
        ids
    }
}

impl Member {
    pub fn of(instance: &Instance) -> Self {
        let Instance { node_id, index, id, state, .. } = instance.clone();
        Self { node_id, index, id, is_installed: state == InstanceState::Started, pin: None, state: None }
    }
}

impl Changes<'_> {
    /// Returns None while an instance is half installed or half applied, since that is nothing to go back to.
    pub(super) fn definition_in_force(&self, deployment: &Deployment) -> Result<Option<Definition>> {
        let (stored, mut members) = (&deployment.stored, Vec::new());
        for instance in deployment.instances.iter().filter(|instance| !instance.is_removed) {
            let pin = match plugin::kept_of(self.store.record(stored.key, &instance.id)?.as_ref())? {
                _ if instance.state.is_live() && instance.state != InstanceState::Started => return Ok(None),
                Kept::Unfinished => return Ok(None),
                Kept::Pin(pin) => Some(pin),
                Kept::Nothing => self.pin_of_child(deployment, instance)?,
            };
            let state = self.store.latest_applied_state(stored.key, &instance.id)?.map(|state| state.blob);
            members.push(Member { pin, state, ..Member::of(instance) });
        }
        let mut topology = deployment.topology.clone();
        topology.nodes.retain(|_, node| !node.is_removed);
        Ok(Some(Definition {
            blueprint_id: stored.blueprint_id.clone(),
            archive: stored.details.archive.clone(),
            blueprint: self.blueprints().get(&stored.blueprint_id)?.details,
            topology,
            members,
            labels: Vec::new(),
            folder: None,
            has_edit_log: true,
            unlogged: HashMap::new(),
        }))
    }

    /// The revision of a Component's own deployment.
    pub(super) fn pin_of_child(
        &self,
        parent: &Deployment,
        instance: &Instance,
    ) -> Result<Option<serde_json::Value>> {
        if !plugin::abilities(&parent.topology.nodes[&instance.node_id]).has_a_deployment {
            return Ok(None);
        }
        let Some(child) = self.components().child_of(parent.stored.key, &instance.id)? else {
            return Ok(None);
        };
        Ok(self.components().pin_of(&child)?.map(|pin| serde_json::json!(pin)))
    }
}
