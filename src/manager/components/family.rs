//! What other use cases need to know of a deployment's parent and children.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use super::record::{Pin, read};
use crate::blueprint::PARENT_LABEL;
use crate::manager::Components;
use crate::manager::changes::{ChangeSpec, PreparedChange};
use crate::model::{
    BlobId, DeploymentKey, Effect, Error, InstanceState, Reason, Result, listing, without_marks,
};
use crate::plugin::abilities;
use crate::store::StoredDeployment;

/// The changes that the parent would not know of, and would undo or trip over.
const LEFT_TO_THE_PARENT: [&str; 8] =
    ["update", "rollback", "uninstall", "destroy", "reinstall", "stop", "restart", "heal"];

impl Components<'_> {
    /// Only those that the user may see.
    pub fn children(&self, parent: &StoredDeployment) -> Result<Vec<StoredDeployment>> {
        let mut children = self.store.children(parent.key)?;
        children.retain(|child| self.store.reaches(&child.id));
        Ok(children)
    }

    pub(in crate::manager) fn child_of(
        &self,
        parent: DeploymentKey,
        instance_id: &str,
    ) -> Result<Option<StoredDeployment>> {
        let is_its = |child: &StoredDeployment| {
            child.details.parent.as_ref().is_some_and(|own| own.instance_id == instance_id)
        };
        Ok(self.store.children(parent)?.into_iter().find(is_its))
    }

    /// The deployment, and then its children, their children and so on.
    fn tree(&self, top: &StoredDeployment) -> Result<Vec<StoredDeployment>> {
        let (mut all, mut next) = (vec![top.clone()], 0);
        while let Some(key) = all.get(next).map(|own| own.key) {
            all.extend(self.store.children(key)?);
            next += 1;
        }
        Ok(all)
    }

    /// The deployments of these instances of `parent`, with all below them.
    pub(super) fn trees_of(
        &self,
        parent: DeploymentKey,
        instance_ids: &HashSet<String>,
    ) -> Result<Vec<DeploymentKey>> {
        let mut all = Vec::new();
        for child in self.store.children(parent)? {
            if child.details.parent.as_ref().is_some_and(|own| instance_ids.contains(&own.instance_id)) {
                all.extend(self.tree(&child)?.into_iter().map(|own| own.key));
            }
        }
        Ok(all)
    }

    pub(super) fn is_yet_to_leave(&self, key: DeploymentKey) -> bool {
        self.nest.as_ref().is_some_and(|nest| nest.leaving.contains(&key))
    }

    /// The deployments that use it or any below it, and are not among those. One that is uninstalled uses nothing.
    pub(in crate::manager) fn users(&self, deployment: &StoredDeployment) -> Result<Vec<String>> {
        let (tree, mut users) = (self.tree(deployment)?, indexmap::IndexSet::new());
        // An execution of these has led here.
        let above: Vec<_> =
            self.nest.iter().flat_map(|nest| &nest.ancestors).map(|own| &own.stored).collect();
        let is_above = |key| match &deployment.details.parent {
            Some(_) => above.iter().any(|own| own.key == key),
            None => above.last().is_some_and(|own| own.key == key),
        };
        let plan = self.nest.as_ref().and_then(|nest| nest.outer_plan.as_ref());
        for member in &tree {
            for consumer in self.store.consumers(member.key)? {
                let instances = self.store.instances(consumer.key)?;
                let is_installed =
                    instances.is_empty() || instances.iter().any(|own| own.state != InstanceState::Deleted);
                if is_installed
                    && !is_above(consumer.key)
                    && !self.is_yet_to_leave(consumer.key)
                    && !plan.is_some_and(|plan| plan.has_dropped_link(&consumer.id, &member.id))
                    && tree.iter().all(|own| own.key != consumer.key)
                {
                    users.insert(consumer.id);
                }
            }
        }
        Ok(users.into_iter().collect())
    }

    /// Whether it takes `force` to run this workflow on the deployment itself.
    pub fn is_left_to_the_parent(deployment: &StoredDeployment, workflow_id: &str) -> bool {
        deployment.details.parent.is_some() && LEFT_TO_THE_PARENT.contains(&workflow_id)
    }

    pub(in crate::manager) fn check_may_change(
        &self,
        deployment: &StoredDeployment,
        spec: &ChangeSpec,
    ) -> Result<()> {
        match !spec.force && Self::is_left_to_the_parent(deployment, spec.workflow_id()) {
            true => self.check_has_no_parent(deployment),
            false => Ok(()),
        }
    }

    /// As in Cloudify, a Component's `stop` is the uninstall of its deployment.
    pub(in crate::manager) fn check_destroys_no_child(&self, prepared: &PreparedChange) -> Result<()> {
        let destroying = prepared.graph.calls().filter(|call| call.effect() == Effect::Destroys);
        let nodes = destroying.map(|call| prepared.deployment.node(call.instance));
        let ids: indexmap::IndexSet<_> =
            nodes.filter(|node| abilities(node).has_a_deployment).map(|node| &node.id).collect();
        if ids.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!(
            "stopping a Component uninstalls its deployment, so this would destroy all of {}",
            listing(ids)
        ))
        .help("if that is meant, add `--force`; otherwise name the other nodes in `node_ids`"))
    }

    pub(in crate::manager) fn check_has_no_parent(&self, deployment: &StoredDeployment) -> Result<()> {
        let Some(parent) = deployment.details.parent.as_ref().filter(|_| self.nest.is_none()) else {
            return Ok(());
        };
        let (id, parent) = (&deployment.id, self.store.named(vec![parent.deployment_id.clone()]).concat());
        Err(Error::new(format!("the deployment `{id}` is a Component of `{parent}`"))
            .because(Reason::InUse)
            .help(format!("make the change in `{parent}`, or add `--force`")))
    }

    /// A parent that is deleted by force leaves its children as deployments of their own.
    pub(in crate::manager) fn release_children(&self, parent: &StoredDeployment) -> Result<()> {
        for child in self.store.children(parent.key)? {
            let _lock = self.locks().lock(&child)?;
            let mut child = self.unscoped().deployments().get(&child.id)?;
            child.details.parent = None;
            child.details.labels.retain(|(key, value)| (key.as_str(), value) != (PARENT_LABEL, &parent.id));
            self.store.set_details(&child)?;
            let id = self.store.named(vec![child.id]).concat();
            (self.home.warn)(&format!(
                "the deployment `{id}` stays, and is no longer part of `{}`",
                parent.id
            ));
        }
        Ok(())
    }

    /// A hash of all that a plan of the deployment is made from.
    pub(in crate::manager) fn fingerprint(&self, child: &StoredDeployment) -> Result<BlobId> {
        let manager = self.unscoped();
        let fingerprints = manager.plans().fingerprints(&manager.deployments().reload(child)?, Vec::new())?;
        Ok(BlobId::of(without_marks(json!(fingerprints)).to_string().as_bytes()))
    }

    /// Whether the instance's child has another id than the one that `pin` was asked under.
    pub(in crate::manager) fn has_another_child(
        &self,
        parent: DeploymentKey,
        instance_id: &str,
        pin: Option<&Json>,
    ) -> Result<bool> {
        let Some(child) = self.child_of(parent, instance_id)? else { return Ok(false) };
        Ok(read::<Pin>(pin)?.is_some_and(|pin| !answers_to(&child, pin.asked_id.as_ref())))
    }

    /// An apply that changes nothing makes a revision too, and must not make the parent's differ.
    pub(in crate::manager) fn pin_of(&self, child: &StoredDeployment) -> Result<Option<Pin>> {
        let Some(number) = self.store.position(child.key)?.revision else { return Ok(None) };
        let revision = self.changes().first_alike_revision(child.key, number)?;
        Ok(Some(Pin {
            id: child.id.clone(),
            key: child.key,
            revision,
            asked_id: child.details.parent.as_ref().and_then(|own| own.asked_id.clone()),
        }))
    }
}

/// Whether a Component with this `deployment.id` can go on with the child.
pub(super) fn answers_to(child: &StoredDeployment, id: Option<&String>) -> bool {
    id == Some(&child.id) || child.details.parent.as_ref().is_some_and(|own| own.asked_id.as_ref() == id)
}
