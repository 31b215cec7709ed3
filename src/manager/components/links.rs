//! Deployments that a node uses and does not own: a SharedResource's, and a Component's external one.

use std::collections::HashSet;

use super::Component;
use super::goal::Goal;
use super::record::{Link, Record};
use crate::model::{DeploymentKey, Error, InstanceState, Map, Result};
use crate::plugin::abilities;
use crate::store::StoredDeployment;

const TYPE_LABEL: &str = "csys-obj-type";
const ON_DEMAND: &str = "on-demand-resource";
const STAYS_INSTALLED: &str = "on-demand-uninstall-off";

impl Component<'_> {
    pub(super) fn is_linked(&self) -> bool {
        self.settings.is_external || abilities(self.node()).is_shared
    }

    /// The deployment that the settings name.
    pub(super) fn target(&self) -> Result<StoredDeployment> {
        self.staying_child()?.iter().try_for_each(|child| self.check_is_the_same(child))?;
        let target = self.manager.deployments().get(&self.asked_id())?;
        self.check_leads_to_no_ancestor(&target)?;
        match &self.settings.blueprint.id {
            Some(id) if *id != target.blueprint_id => Err(Error::new(format!(
                "the deployment `{}` has the blueprint `{}`, and not `{id}`",
                target.id, target.blueprint_id
            ))
            .help("leave `blueprint.id` out")),
            _ => Ok(target),
        }
    }

    /// An execution of each would wait for the other's.
    fn check_leads_to_no_ancestor(&self, target: &StoredDeployment) -> Result<()> {
        let (store, mut seen) = (self.manager.store.unscoped(), HashSet::new());
        let ids: Vec<&str> = self.ancestors().iter().map(|own| own.stored.id.as_str()).collect();
        let mut paths = vec![(target.key, vec![target.id.clone()])];
        while let Some((key, path)) = paths.pop() {
            if let Some(place) = ids.iter().position(|id| path.last().is_some_and(|last| last == id)) {
                let line =
                    [ids[place..].join(" -> "), self.manager.store.named(path).join(" -> ")].join(" -> ");
                return Err(Error::new(format!("deployments use each other in a cycle: {line}"))
                    .help("name another deployment, or read this one with `get_capability`"));
            }
            let mut next: Vec<_> = store.children(key)?.into_iter().map(|own| (own.key, own.id)).collect();
            for instance in store.instances(key)? {
                next.extend(
                    Record::read(store.record(key, &instance.id)?.as_ref())?
                        .link
                        .map(|own| (own.key, own.id)),
                );
            }
            let new = next.into_iter().filter(|(key, _)| seen.insert(*key));
            paths.extend(new.map(|(key, id)| (key, [path.clone(), vec![id]].concat())));
        }
        Ok(())
    }

    pub(super) fn link(&mut self) -> Result<StoredDeployment> {
        let target = self.target()?;
        let was_empty = match self.record.link.as_ref().filter(|own| own.key == target.key) {
            Some(link) => link.was_empty,
            None => !self.is_live(&target)?,
        };
        self.record.link =
            Some(Link { id: target.id.clone(), key: target.key, was_empty, is_leaving: false });
        self.save_record()?;
        self.manager.store.add_dependency(self.request.deployment, target.key).map(|()| target)
    }

    /// The link stays in the record, so that an uninstall of the deployment can be resumed.
    pub(super) fn unlink(&mut self) -> Result<()> {
        let Some(link) = self.record.link.as_mut() else { return Ok(()) };
        link.is_leaving = true;
        let key = link.key;
        self.save_record()?;
        let is_read = self.manager.deployments().providers(self.parent()).is_ok_and(|all| all.contains(&key));
        match self.is_linked_by_a_sibling(key)? || (is_read && !self.is_parent_leaving()?) {
            true => Ok(()),
            false => self.manager.store.remove_dependency(self.request.deployment, key),
        }
    }

    pub(super) fn goal_to_use(&self, target: &StoredDeployment) -> Result<Goal> {
        let links = self.links_to(target.key)?;
        if !links.iter().any(|(id, _)| !self.is_yet_to_leave(id))
            && let Some((_, link)) = links.first()
            && !matches!(self.goal_to_leave(target, link)?, Goal::Nothing)
        {
            return Err(Error::new(format!(
                "`{}` is uninstalled first, and then installed again",
                target.id
            )));
        }
        if self.manager.store.instances(target.key)?.iter().all(|own| own.state == InstanceState::Started) {
            return Ok(Goal::Nothing);
        }
        if self.settings.is_external || has_type(target, ON_DEMAND) {
            return Ok(Goal::Workflow("install".to_owned(), Map::new()));
        }
        Err(Error::new(format!("the shared deployment `{}` is not installed", target.id))
            .help(format!("install it: kedge executions start install -d {}", target.id))
            .help(format!("to have its first user install it, give it the label `{TYPE_LABEL}:{ON_DEMAND}`")))
    }

    /// Only what has been installed for its users is uninstalled, and only by the last of them.
    pub(super) fn goal_to_leave(&self, target: &StoredDeployment, link: &Link) -> Result<Goal> {
        let is_for_its_users = match abilities(self.node()).is_shared {
            true => {
                has_type(target, ON_DEMAND)
                    && !has_type(target, STAYS_INSTALLED)
                    && target.label(STAYS_INSTALLED).next().is_none()
            }
            false => link.was_empty,
        };
        if self.is_linked_by_a_sibling(target.key)? || target.details.parent.is_some() {
            return Ok(Goal::Nothing);
        }
        // A plan removes no dependency, so the next user that leaves is told in this way.
        let own = &self.request.deployment_id;
        self.call.outer_plan.iter().for_each(|plan| plan.drop_link(own, &target.id));
        let is_used = self.manager.components().users(target)?.iter().any(|user| user != own);
        Ok(if is_for_its_users && !is_used && self.is_live(target)? {
            self.uninstall()
        } else {
            Goal::Nothing
        })
    }

    pub(super) fn is_live(&self, deployment: &StoredDeployment) -> Result<bool> {
        Ok(self
            .manager
            .store
            .instances(deployment.key)?
            .iter()
            .any(|own| own.state.is_live() || own.resources > 0))
    }

    fn is_parent_leaving(&self) -> Result<bool> {
        Ok(self.manager.executions().get(&self.request.task.execution_id)?.workflow_id == "uninstall")
    }

    fn is_linked_by_a_sibling(&self, target: DeploymentKey) -> Result<bool> {
        let stays = |id: &String| *id != self.request.instance_id && !self.is_yet_to_leave(id);
        Ok(self.links_to(target)?.iter().any(|(id, link)| stays(id) && !link.is_leaving))
    }

    /// The parent's instances that are linked to it, by id.
    fn links_to(&self, target: DeploymentKey) -> Result<Vec<(String, Link)>> {
        let (parent, mut links) = (self.parent(), Vec::new());
        for instance in parent
            .instances
            .iter()
            .filter(|own| abilities(&parent.topology.nodes[&own.node_id]).has_a_deployment)
        {
            let link =
                Record::read(self.manager.store.record(parent.stored.key, &instance.id)?.as_ref())?.link;
            links.extend(link.filter(|own| own.key == target).map(|link| (instance.id.clone(), link)));
        }
        Ok(links)
    }
}

fn has_type(deployment: &StoredDeployment, name: &str) -> bool {
    deployment.label(TYPE_LABEL).any(|own| own == name)
}
