//! Creates, finds and deletes a Component's own deployment, and publishes what it offers.

use std::sync::Arc;

use super::Component;
use super::blueprint::PinnedBlueprint;
use super::family::answers_to;
use super::record::Record;
use crate::blueprint::{Call, PARENT_LABEL};
use crate::executor::{CAPABILITIES, DEPLOYMENT, Deployment};
use crate::manager::arguments::{Arguments, already_typed};
use crate::manager::changes::{Chosen, InstanceIds};
use crate::manager::deployments::Checks;
use crate::manager::deployments::create::{Draft, instantiate};
use crate::manager::{Approval, NewDeployment, NewId};
use crate::model::{Checkpoint, Error, ErrorKind, InstanceState, Map, Result, Value};
use crate::plugin::ComponentTask;
use crate::store::{Parent, StoredDeployment};

impl Component<'_> {
    pub(super) fn ancestors(&self) -> &[Arc<Deployment>] {
        self.manager.nest.as_ref().map_or(&[], |nest| &nest.ancestors)
    }

    /// The deployment that it has made or is linked to, if that is still there.
    pub(super) fn child(&self) -> Result<Option<StoredDeployment>> {
        let child = match &self.record.link {
            Some(link) => self.manager.store.deployment(&link.id)?.filter(|own| own.key == link.key),
            None => self.manager.components().child_of(self.request.deployment, &self.request.instance_id)?,
        };
        child.iter().try_for_each(|own| self.manager.store.check_deployment(&own.id))?;
        Ok(child)
    }

    /// As `child`, unless that is gone by the operation's turn.
    pub(super) fn staying_child(&self) -> Result<Option<StoredDeployment>> {
        Ok(self.child()?.filter(|_| !self.is_uninstalled_first()))
    }

    pub(super) fn existing_child(&self) -> Result<StoredDeployment> {
        self.child()?.ok_or_else(|| {
            Error::new("its deployment is not there")
                .help(format!("to make it: kedge plan {}", self.ancestors()[0].stored.id))
        })
    }

    pub(super) fn create(&mut self) -> Result<()> {
        self.check_settings()?;
        let child = match self.child()? {
            _ if self.is_linked() => self.link()?,
            Some(child) => child,
            None => {
                let blueprint = self.store_blueprint(self.blueprint()?)?;
                self.create_child(blueprint)?
            }
        };
        self.published.insert(DEPLOYMENT, Map::from_iter([("id", Value::from(child.id))]));
        Ok(())
    }

    pub(super) fn create_child(&self, stored: PinnedBlueprint) -> Result<StoredDeployment> {
        let chosen = self.load(stored)?;
        loop {
            let mut draft = self.draft(&chosen, &self.free_id()?, &self.planned_instances())?;
            self.manager.deployments().link_draft(&mut draft)?;
            match self.manager.deployments().store_deployment(&draft) {
                // Another Component has just taken the id.
                Err(error) if error.kind == ErrorKind::Conflict => {}
                stored => return stored,
            }
        }
    }

    pub(super) fn draft(&self, chosen: &Chosen, id: &str, instance_ids: &InstanceIds) -> Result<Draft> {
        let (parent, settings) = (&self.parent().stored, &self.settings);
        let new = NewDeployment {
            id: NewId::Given(id.to_owned()),
            inputs: self.inputs()?,
            display_name: settings.display_name.clone(),
            labels: [(PARENT_LABEL.to_owned(), parent.id.clone())]
                .into_iter()
                .chain(settings.labels.clone())
                .collect(),
            visibility: parent.details.visibility.clone(),
            approval: Approval::new(parent.details.require_approval, parent.details.separate_approver),
            rollback_on_failure: false,
        };
        let (archive, origin) = (chosen.archive.clone(), chosen.details.scope.as_ref());
        let mut draft =
            (self.manager.deployments().unlinked_draft(&chosen.blueprint, &chosen.id, archive, origin, &new))
                .map_err(|error| error.within(format!("deployment `{id}`")))?;
        let Deployment { mut stored, topology, .. } = draft.deployment;
        stored.details.parent = Some(self.as_parent());
        let instances = instantiate(&topology.instances()?, |planned| instance_ids.of(planned));
        draft.deployment = Deployment::new(stored, topology, instances);
        Ok(draft)
    }

    pub(super) fn as_parent(&self) -> Parent {
        Parent {
            key: self.request.deployment,
            deployment_id: self.request.deployment_id.clone(),
            instance_id: self.request.instance_id.clone(),
            asked_id: self.settings.id.clone(),
            labels: self.settings.labels.clone(),
        }
    }

    /// A node's name may have characters that an id may not.
    pub(super) fn default_id(&self) -> String {
        self.request.instance_id.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c), "-")
    }

    pub(super) fn asked_id(&self) -> String {
        self.settings.id.clone().unwrap_or_else(|| self.default_id())
    }

    pub(super) fn free_id(&self) -> Result<String> {
        let (asked, mut suffix) = (self.asked_id(), 0);
        loop {
            let id = if self.settings.adds_suffix { format!("{asked}-{suffix}") } else { asked.clone() };
            let holder = self.manager.store.deployment(&id)?;
            let leaves_first = |own: &StoredDeployment| {
                self.manager.components().is_yet_to_leave(own.key)
                    && (!self.request.options.passed_down.install_first || self.is_uninstalled_first())
            };
            match holder.filter(|own| !leaves_first(own)) {
                None => return Ok(id),
                Some(_) if self.settings.adds_suffix => suffix += 1,
                Some(holder)
                    if holder
                        .details
                        .parent
                        .as_ref()
                        .is_some_and(|own| own.key == self.request.deployment) =>
                {
                    return Err(Error::new(format!("another Component has the deployment `{id}`"))
                        .help("give this one another `deployment.id`, or name the other in `renamed_from`"));
                }
                Some(_) => {
                    return Err(Error::new(format!("there is already a deployment `{id}`"))
                        .help("give the Component another `deployment.id`, or `auto_inc_suffix: true`")
                        .help("to use that deployment, add `external_resource: true`"));
                }
            }
        }
    }

    /// An installed Component keeps its deployment, since another one would leave the first unmanaged.
    pub(super) fn check_is_the_same(&self, child: &StoredDeployment) -> Result<()> {
        let is_the_same = match self.record.link {
            None => !self.is_linked() && answers_to(child, self.settings.id.as_ref()),
            Some(_) => self.is_linked() && self.settings.id.as_ref() == Some(&child.id),
        };
        if is_the_same {
            return Ok(());
        }
        Err(Error::new(format!("it stands for the deployment `{}`, and cannot change to another", child.id))
            .help(format!(
                "to uninstall it first, repeat the command with `--reinstall-list {}`",
                self.node().id
            )))
    }

    pub(super) fn inputs(&self) -> Result<Arguments> {
        self.input_values().map(|inputs| already_typed(&inputs))
    }

    /// A secret is passed by its name, so that the child has the new value once it is changed.
    pub(super) fn input_values(&self) -> Result<Map> {
        let mut inputs = Value::from(self.settings.inputs.clone());
        if let Some(name) = self.settings.inputs.names().find(|name| inputs.get(name).is_some_and(holds_call))
        {
            return Err(Error::new(format!(
                "the value of the input `{name}` has a map that would be read as a function"
            ))
            .help("rename that map's key where the value is made"));
        }
        let written = self
            .node()
            .properties
            .get("resource_config")
            .and_then(|own| own.get("deployment")?.get("inputs"));
        written.into_iter().for_each(|written| restore_secret_calls(&mut inputs, written));
        Ok(inputs.as_map().cloned().unwrap_or_default())
    }

    pub(super) fn delete(&mut self) -> Result<()> {
        match self.child()? {
            _ if self.record.link.is_some() => self.unlink()?,
            Some(child) => {
                let checks = Checks { for_resources: true, for_users: !self.request.force };
                self.manager.deployments().check_and_delete(&child, checks, false)?;
                self.manager.blueprints().delete_those_made_for(&child.id)?;
            }
            None => {}
        }
        self.delete_blueprints()?;
        self.forget_child()
    }

    pub(super) fn forget_child(&mut self) -> Result<()> {
        self.published.extend([DEPLOYMENT, CAPABILITIES, "blueprint"].map(|name| (name, Value::unknown())));
        self.call.host.checkpoint(Checkpoint::Resources(0))?;
        self.record = Record::default();
        self.save_record()
    }

    /// The child's resources count as the Component's, so that it cannot be forgotten while there are any.
    pub(super) fn publish(&mut self, child: &StoredDeployment) -> Result<()> {
        let instances = self.manager.store.instances(child.key)?;
        if self.record.link.is_none() && ComponentTask::kept_by(self.node(), "delete").is_some() {
            self.call
                .host
                .checkpoint(Checkpoint::Resources(instances.iter().map(|own| own.resources).sum()))?;
        }
        self.published.insert(DEPLOYMENT, Map::from_iter([("id", Value::from(child.id.as_str()))]));
        if instances.iter().all(|own| own.state == InstanceState::Started) {
            self.published.insert(CAPABILITIES, self.capabilities(child)?);
        } else if !instances.iter().any(|own| own.state.is_live()) {
            self.published.insert(CAPABILITIES, Value::unknown());
        }
        Ok(())
    }

    pub(super) fn capabilities(&self, child: &StoredDeployment) -> Result<Map> {
        let values = self.manager.deployments().values(&child.id, |topology| &topology.capabilities)?;
        values.problems.map_err(|error| error.within(format!("a capability of `{}`", child.id)))?;
        Ok(values.entries.into_iter().map(|(name, own)| (name, own.value)).collect())
    }

    pub(super) fn published_capabilities(&self) -> Result<Value> {
        let stored = self.manager.store.runtime_property(
            self.request.deployment,
            &self.request.instance_id,
            CAPABILITIES,
        )?;
        Ok(stored.unwrap_or_default())
    }
}

pub(super) fn holds_call(value: &Value) -> bool {
    Call::of(value).is_some() || value.children().any(holds_call)
}

/// Puts back each `get_secret` of `written` whose arguments are written out, and whose secret is there.
fn restore_secret_calls(evaluated: &mut Value, written: &Value) {
    match (Call::of(written), written.get("get_secret")) {
        (Some(_), Some(arguments)) if !holds_call(arguments) && evaluated.is_known() => {
            evaluated.clone_from(written)
        }
        (Some(_), _) => {}
        (None, _) => (evaluated.children_mut().zip(written.children()))
            .for_each(|(evaluated, written)| restore_secret_calls(evaluated, written)),
    }
}
