//! The host of an operation that runs in this process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::rebase::rebase;
use super::restricted::RestrictedTexts;
use super::{Deployment, Job, StoredRuntime};
use crate::blueprint;
use crate::model::{
    BlobId, Checkpoint, Error, Event, EventKind, Host, InstanceFacts, Level, LinkFacts, Map, Origin, Result,
    SecretEdit, SecretFacts, Secrets, Value, locked,
};
use crate::plugin;
use crate::store::{NewState, Secret};

pub struct LocalHost<'a> {
    pub(super) job: &'a Job,
    pub(super) instance: usize,
    origin: &'a Origin,
    pub(super) runtime: StoredRuntime<'a>,
    timeout: Option<Duration>,
    began: Mutex<Instant>,
    secrets: Mutex<Secrets>,
    restricted: Mutex<RestrictedTexts>,
    /// A script may run before the source that decides on these is read. A Module reads its own first, and has None.
    undecided: Option<Mutex<Secrets>>,
    latest_state_is_interim: AtomicBool,
}

impl<'a> LocalHost<'a> {
    pub fn new(
        job: &'a Job,
        instance: usize,
        origin: &'a Origin,
        runtime: StoredRuntime<'a>,
        timeout: Option<Duration>,
    ) -> Self {
        Self {
            job,
            instance,
            origin,
            runtime,
            timeout: timeout.filter(|limit| !limit.is_zero()),
            began: Mutex::new(Instant::now()),
            secrets: Mutex::default(),
            restricted: Mutex::default(),
            undecided: None,
            latest_state_is_interim: AtomicBool::new(false),
        }
    }

    pub fn for_a_script(self, is_script: bool) -> Self {
        Self { undecided: is_script.then(Mutex::default), ..self }
    }

    pub fn redact(&self, text: &str) -> String {
        let redacted =
            self.undecided.iter().fold(self.secrets().redact(text), |text, own| locked(own).redact(&text));
        locked(&self.restricted).with_public_headline(redacted)
    }

    pub fn mark(&self, value: &mut Value) {
        self.secrets().mark(value);
        self.mark_restricted(value);
        if let Some(undecided) = &self.undecided {
            let mut twin = value.clone();
            locked(undecided).mark(&mut twin);
            value.mark_undecided_where_secret(&twin);
        }
    }

    /// Marks what is made of the states and sources that the operation was given.
    pub fn mark_restricted(&self, value: &mut Value) {
        locked(&self.restricted).mark(value);
    }

    pub fn is_overdue(&self) -> bool {
        self.timeout.is_some_and(|limit| locked(&self.began).elapsed() >= limit)
    }

    /// The wait for a worker does not count.
    pub fn restart_clock(&self) {
        *locked(&self.began) = Instant::now();
    }

    pub fn conceal_all(&self, secrets: Secrets) {
        self.secrets().add_all(secrets);
    }

    fn position(&self, id: &str) -> Result<usize> {
        self.job.deployment.position(id).ok_or_else(|| Error::new(format!("there is no instance `{id}`")))
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        locked(&self.secrets)
    }
}

impl LocalHost<'_> {
    /// Of the execution.
    fn author(&self) -> Result<String> {
        let execution = self.job.store.execution(&self.job.execution_id)?;
        Ok(execution.map_or_else(
            || self.job.deployment.stored.details.created_by.clone(),
            |own| own.author().to_owned(),
        ))
    }

    /// False if it is there already, and may not be replaced.
    fn put_secret(&self, key: &str, may_replace: bool, edit: impl FnOnce(Secret) -> Secret) -> Result<bool> {
        let (store, author) = (&self.job.store, self.author()?);
        let old = store.secret(key)?;
        let action = if old.is_some() { "secret.update" } else { "secret.create" };
        let made_by = Some(self.job.deployment.stored.key);
        let secret = edit(old.unwrap_or_else(|| Secret { made_by, ..Secret::new(key, &author) }));
        store.audited(&author, action, key).put_secret(&secret, may_replace)
    }
}

impl Host for LocalHost<'_> {
    fn log(&self, level: Level, message: &str) {
        // A line that cannot be stored is no reason to disturb an engine at work.
        if let Err(error) =
            self.job.emit(&Event::new(EventKind::Log(level), Some(self.origin), self.redact(message)))
        {
            tracing::warn!(%error, "an event was not stored");
        }
    }

    fn conceal(&self, value: &Value) {
        self.secrets().learn(value);
        locked(&self.restricted).learn(value);
        if let Some(undecided) = &self.undecided {
            locked(undecided).learn(&Value::from(value.undecided_parts()).into_secret());
            self.secrets().learn_inside_json(value);
        }
    }

    fn checkpoint(&self, checkpoint: Checkpoint<'_>) -> Result<()> {
        let Job { store, deployment, execution_id, .. } = self.job;
        let (deployment, instance) = (deployment.stored.key, &deployment.instances[self.instance]);
        match checkpoint {
            Checkpoint::State(state) => {
                tracing::debug!(instance = instance.id, state.serial, state.resources, "storing state");
                let replaces_latest = self.latest_state_is_interim.load(Ordering::Relaxed);
                let secrets = &self.secrets().clone();
                store.add_state(&NewState {
                    deployment,
                    instance,
                    execution_id,
                    state: &state,
                    secrets,
                    replaces_latest,
                })?;
                self.latest_state_is_interim.store(state.interim, Ordering::Relaxed);
                Ok(())
            }
            Checkpoint::Applied => {
                self.latest_state_is_interim.store(false, Ordering::Relaxed);
                store.mark_latest_state_applied(deployment, &instance.id)
            }
            Checkpoint::Resources(count) => store.set_resource_count(deployment, &instance.id, count),
            Checkpoint::Claim(place) => match store.claim_state(deployment, &instance.id, place)? {
                Some((deployment, _)) if !store.reaches(&deployment) => Err(Error::new("this state is in use by a deployment outside the token's scope")),
                Some((deployment, node)) => Err(Error::new(format!("this state is in use by `{node}` of the deployment `{deployment}`"))
                    .help("give each instance its own key or `workspace`: sharing one, each would destroy the other's resources")),
                None => Ok(()),
            },
            Checkpoint::Record(record) => store.set_record(deployment, &instance.id, record),
        }
    }

    fn read_blob(&self, id: &BlobId) -> Result<Vec<u8>> {
        self.job.store.blob(id)
    }

    fn write_blob(&self, content: &[u8]) -> Result<BlobId> {
        self.job.store.add_blob(self.job.deployment.stored.key, content)
    }

    fn evaluate(&self, value: &Value) -> Result<Value> {
        let deployment = &self.job.deployment;
        let value = blueprint::evaluate(
            value,
            &deployment.topology,
            Some(&deployment.reference(self.instance)),
            &self.runtime,
        )?;
        self.conceal(&value);
        Ok(value)
    }

    fn read_secret(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.job.store.secret(key)?.map(|secret| secret.value).inspect(|value| self.conceal(value)))
    }

    fn delete_secret(&self, key: &str) -> Result<()> {
        self.job.store.audited(&self.author()?, "secret.delete", key).delete_secret(key)
    }

    fn others_with_secret(&self, key: &str) -> Result<Vec<String>> {
        let (store, mut others) = (&self.job.store.unscoped(), Vec::new());
        for stored in store.deployments()?.iter().filter(|other| other.key != self.job.deployment.stored.key)
        {
            let other = Deployment::load(store, stored)?;
            let has_it = |position: usize| {
                other.instances[position].state.is_live()
                    && plugin::secrets_written(other.node(position)).iter().any(|own| own == key)
            };
            others.extend((0..other.instances.len()).any(has_it).then(|| stored.id.clone()));
        }
        Ok(self.job.store.named(others))
    }

    fn write_secret(&self, key: &str, value: &str) -> Result<()> {
        if self.job.store.secret(key)?.is_none_or(|old| old.value.as_str() != Some(value)) {
            self.put_secret(key, true, |old| old.with_value(value.into()))?;
        }
        Ok(())
    }

    fn list_secrets(&self) -> Result<Vec<SecretFacts>> {
        let facts = |Secret { key, hidden, visibility, created_at, updated_at, .. }| SecretFacts {
            key,
            hidden,
            visibility,
            created_at,
            updated_at,
        };
        Ok(self.job.store.secrets()?.into_iter().map(facts).collect())
    }

    fn edit_secret(&self, edit: &SecretEdit) -> Result<bool> {
        self.put_secret(&edit.key, edit.may_replace, |old| {
            let value = edit.value.clone().unwrap_or_else(|| old.value.clone());
            let (hidden, visibility) = (
                edit.hidden.unwrap_or(old.hidden),
                edit.visibility.clone().unwrap_or_else(|| old.visibility.clone()),
            );
            let secret = Secret { hidden, visibility, ..old.with_value(value) };
            self.conceal(&secret.value);
            secret
        })
    }

    fn instance(&self, id: &str) -> Result<InstanceFacts> {
        let (deployment, position) = (&self.job.deployment, self.position(id)?);
        let (instance, node) = (&deployment.instances[position], deployment.node(position));
        let links = instance.links.iter().map(|link| {
            let relationship = &node.relationships[link.relationship];
            LinkFacts {
                type_hierarchy: relationship.type_hierarchy.clone(),
                target_id: link.target_id.clone(),
            }
        });
        Ok(InstanceFacts {
            index: instance.index,
            node_id: node.id.clone(),
            type_hierarchy: node.type_hierarchy.clone(),
            number_of_instances: deployment.current_instances_of(&node.id, Some(position)).len(),
            links: links.collect(),
        })
    }

    fn node_properties(&self, instance_id: &str) -> Result<Map> {
        let (deployment, position) = (&self.job.deployment, self.position(instance_id)?);
        let (own, runtime) = (
            deployment.reference(position),
            StoredRuntime { source: Some(position), target: None, ..self.runtime },
        );
        let mut properties = deployment.node(position).properties.clone();
        for value in properties.values_mut() {
            *value = blueprint::evaluate(value, &deployment.topology, Some(&own), &runtime)?;
            self.conceal(value);
        }
        Ok(properties)
    }

    fn runtime_properties(&self, instance_id: &str) -> Result<Map> {
        let properties = self.job.store.runtime_properties(self.job.deployment.stored.key, instance_id)?;
        self.conceal(&properties.clone().into());
        Ok(properties)
    }

    fn edit_runtime_properties(&self, instance_id: &str, before: &Map, after: &Map) -> Result<()> {
        let is_end = |(source, target): &(String, String)| source == instance_id || target == instance_id;
        if instance_id != self.origin.instance_id && !self.origin.between.as_ref().is_some_and(is_end) {
            return Err(Error::new(format!(
                "this operation cannot change the runtime properties of `{instance_id}`"
            )));
        }
        let names: Vec<&str> =
            after.names().chain(before.names().filter(|name| !after.contains(name))).collect();
        self.job.store.edit_runtime_properties(
            self.job.deployment.stored.key,
            instance_id,
            &names,
            |stored| {
                stored.values().for_each(|value| self.conceal(value));
                rebase(stored, before, after);
                stored.values_mut().for_each(|value| self.mark(value));
            },
        )
    }

    fn stop_requested(&self) -> Option<Duration> {
        let Job { stop, stop_wait, .. } = self.job;
        (stop.is_requested() || self.is_overdue()).then(|| stop.patience(*stop_wait))
    }
}
