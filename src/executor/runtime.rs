//! What runtime functions read. They are evaluated when a value is needed, and never frozen.

use super::Deployment;
use super::plan_context::PlanScope;
use super::remote::WorkerAccess;
use crate::blueprint::{self, InstanceRef, Node, Runtime};
use crate::model::{Error, ErrorKind, InstanceState, Result, TENANT, Value, suggestion};
use crate::store::{Read, Store};

/// Answers a blueprint's runtime functions from the store.
#[derive(Clone, Copy)]
pub struct StoredRuntime<'a> {
    pub store: &'a Store,
    pub deployment: &'a Deployment,
    /// This is the instance whose sequence is running. For a relationship, it is the source.
    pub source: Option<usize>,
    pub target: Option<usize>,
    pub view: View<'a>,
    /// This is set if the values go to a worker.
    pub worker: Option<WorkerAccess<'a>>,
}

/// Decides which runtime properties count as known when functions are evaluated.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Now,
    /// Runtime properties are about to change, so they count as unknown.
    AheadOfRun,
    /// What is to come from an instance that is not started counts as unknown.
    Installed,
    /// For a plan: what is going to change has the runtime properties that its own plan foresees.
    Planned(&'a PlanScope<'a>),
    /// Another deployment is reading this capability. It gets nothing from an instance that is not started.
    Capability {
        name: &'a str,
        reader: &'a StoredRuntime<'a>,
    },
}

impl<'a> StoredRuntime<'a> {
    /// For values that belong to no node, such as outputs.
    pub fn of(store: &'a Store, deployment: &'a Deployment, view: View<'a>) -> Self {
        Self { store, deployment, source: None, target: None, view, worker: None }
    }

    /// Whether the secret is missing, and a node that has yet to run may make one of that name.
    fn may_yet_be_generated(&self, key: &str) -> Result<bool> {
        let is_awaited = |instance: usize| match self.view {
            View::Planned(scope) => scope.awaits(instance),
            _ => self.deployment.instances[instance].state != InstanceState::Started,
        };
        Ok(matches!(self.view, View::AheadOfRun | View::Installed | View::Planned(_))
            && self.store.secret(key)?.is_none()
            && (0..self.deployment.instances.len())
                .filter(|instance| crate::plugin::writes_unnamed_secrets(self.deployment.node(*instance)))
                .any(is_awaited))
    }

    /// The capabilities that are being evaluated, innermost first.
    fn capabilities_under_way(&self) -> Vec<String> {
        let View::Capability { name, reader } = self.view else { return Vec::new() };
        [vec![format!("{}.{name}", self.deployment.stored.id)], reader.capabilities_under_way()].concat()
    }
}

impl Runtime for StoredRuntime<'_> {
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        let position = match (reference, self.target) {
            ("SOURCE", Some(_)) => self.source,
            ("TARGET", Some(_)) => self.target,
            (node_id, _) => self.deployment.instance_meant(node_id, self.source, self.target)?,
        };
        Ok(position.map(|position| self.deployment.reference(position)))
    }

    fn instances(&self, node_id: &str) -> Result<Vec<InstanceRef>> {
        Ok(self
            .deployment
            .current_instances_of(node_id, self.source)
            .iter()
            .map(|position| self.deployment.reference(*position))
            .collect())
    }

    fn runtime_property(&self, instance_id: &str, name: &str) -> Result<Option<Value>> {
        let is_started = || {
            self.deployment.instance(instance_id).is_some_and(|found| found.state == InstanceState::Started)
        };
        match self.view {
            View::AheadOfRun => Ok(Some(Value::unknown())),
            View::Planned(scope)
                if let Some(foreseen) =
                    self.deployment.position(instance_id).and_then(|other| scope.foresee(other, name)) =>
            {
                Ok(Some(foreseen))
            }
            View::Installed | View::Capability { .. } if !is_started() => Ok(Some(Value::unknown())),
            _ => self.store.runtime_property(self.deployment.stored.key, instance_id, name),
        }
    }

    fn check_null_read(
        &self,
        reader: Option<&Node>,
        node: &Node,
        instance: &InstanceRef,
        steps: &[Value],
    ) -> Result<()> {
        crate::plugin::check_null_read(reader, node, instance, steps, self)
    }

    fn secret(&self, key: &str) -> Result<Value> {
        let is_coming = match self.view {
            View::AheadOfRun => self.deployment.secrets_written.contains(key),
            View::Installed => {
                self.deployment.secrets_written.contains(key) && self.store.secret(key)?.is_none()
            }
            View::Planned(scope) if let Some(foreseen) = scope.foresee_secret(key) => return Ok(foreseen),
            _ => false,
        };
        if is_coming || self.may_yet_be_generated(key)? {
            return Ok(Value::unknown());
        }
        self.worker.iter().try_for_each(|worker| worker.check_secret(key))?;
        let secret = self.store.secret(key)?.ok_or_else(|| {
            Error::new(format!("there is no secret `{key}`"))
                .kind(ErrorKind::NotFound)
                .help(format!("create it: kedge secrets create {key} -f FILE"))
        })?;
        if let View::Planned(scope) = self.view {
            scope.note(Read::Secret(key.to_owned()), &secret.value);
        }
        Ok(secret.value)
    }

    fn capability(&self, deployment_id: &str, name: &str) -> Result<Value> {
        const LONGEST_CHAIN: usize = 16;
        self.worker.iter().try_for_each(|worker| worker.check_capability(deployment_id, name))?;
        match self.view {
            View::Planned(scope)
                if let Some(foreseen) = scope.foresee_capability(self.store, deployment_id, name) =>
            {
                return Ok(foreseen);
            }
            View::AheadOfRun | View::Installed
                if self.deployment.deployments_named.contains(deployment_id) =>
            {
                return Ok(Value::unknown());
            }
            _ => {}
        }
        let (wanted, mut chain) = (format!("{deployment_id}.{name}"), self.capabilities_under_way());
        if chain.contains(&wanted) || chain.len() >= LONGEST_CHAIN {
            chain.reverse();
            return Err(Error::new(format!(
                "capabilities read each other without end: {} -> {wanted}",
                chain.join(" -> ")
            ))
            .help("give one of them a value of its own"));
        }
        let provider = Deployment::load(self.store, &self.store.existing_deployment(deployment_id)?)?;
        let capabilities = &provider.topology.capabilities;
        let capability = capabilities.get(name).ok_or_else(|| {
            Error::new(format!("the deployment `{deployment_id}` has no capability `{name}`"))
                .kind(ErrorKind::NotFound)
                .help(suggestion(name, capabilities.keys().map(String::as_str), "capabilities"))
        })?;
        let store = self.store.within(self.store.binding(provider.stored.key)?.as_ref());
        let runtime = StoredRuntime::of(&store, &provider, View::Capability { name, reader: self });
        let value = blueprint::evaluate(&capability.value, &provider.topology, None, &runtime)?;
        if !value.is_known() {
            return Err(Error::new(format!(
                "the capability `{name}` has no value, because `{deployment_id}` is not installed"
            ))
            .help(format!("install it: kedge executions start install -d {deployment_id}")));
        }
        // Which deployment is read may be known only now. Merely showing outputs binds no one.
        if let View::Planned(scope) = self.view {
            scope.note(Read::Capability(deployment_id.to_owned(), name.to_owned()), &value);
        } else if self.source.is_some() {
            self.store.add_dependency(self.deployment.stored.key, provider.stored.key)?;
        }
        Ok(value)
    }

    fn group_members(&self, group_id: &str) -> Result<Vec<String>> {
        let members = self.store.group_members(group_id)?;
        if members.is_empty() {
            let deployments = self.store.deployments()?;
            let groups =
                deployments.iter().flat_map(|deployment| &deployment.details.groups).map(String::as_str);
            return Err(Error::new(format!("there is no deployment group `{group_id}`"))
                .help(suggestion(group_id, groups.collect::<indexmap::IndexSet<_>>(), "groups"))
                .help("a blueprint joins one with `deployment_settings.default_groups`"));
        }
        Ok(members)
    }

    fn label(&self, key: &str) -> Result<Vec<String>> {
        Ok(self.deployment.stored.label(key).map(str::to_owned).collect())
    }

    fn system(&self, entity: &str, property: &str) -> Result<Value> {
        let stored = &self.deployment.stored;
        Ok(Value::from(match (entity, property) {
            ("tenant", "name") => TENANT,
            ("deployment", "id") => &stored.id,
            ("deployment", "name") => &stored.details.display_name,
            ("deployment", "owner") => &stored.details.created_by,
            ("deployment", "blueprint") => &stored.blueprint_id,
            _ => return Err(Error::new(format!("kedge has no `{entity}.{property}` for `get_sys` to give"))),
        }))
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        let consumers = self.store.consumers(self.deployment.stored.key)?;
        if !consumers.iter().all(|consumer| self.store.reaches(&consumer.id)) {
            return Err(Error::new("a deployment that uses this one is outside the token's scope")
                .kind(ErrorKind::Denied));
        }
        Ok(consumers.into_iter().map(|consumer| (consumer.id, consumer.details.display_name)).collect())
    }
}
