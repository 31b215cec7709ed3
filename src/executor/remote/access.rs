//! Limits a worker to the secrets and capabilities that its operation's deployment names or has made.
//!
//! Nothing here rests on what a worker can write, such as a record or a runtime property.

use crate::blueprint::{self, OutsideRead, PARENT_LABEL, outside_reads};
use crate::executor::{Job, StoredRuntime, View};
use crate::model::{Error, Map, Result, SecretFacts, Value};
use crate::plugin;

#[derive(Clone, Copy)]
pub struct WorkerAccess<'a> {
    pub job: &'a Job,
    pub instance: usize,
}

impl WorkerAccess<'_> {
    /// A secret that does not exist may be made.
    pub fn check_secret(&self, key: &str) -> Result<()> {
        let job = self.job;
        let Some(secret) = job.store.secret(key)? else { return Ok(()) };
        let id = &job.deployment.stored.id;
        if secret.made_by == Some(job.deployment.stored.key)
            || self.secrets_named()?.iter().any(|named| named == key)
        {
            return Ok(());
        }
        Err(Error::new(format!(
            "a worker may not use the secret `{key}`: `{id}` neither names it nor has made it"
        ))
        .help(format!("name it in the blueprint, as in an input of this operation: {{get_secret: {key}}}")))
    }

    pub fn check_functions(&self, value: &Value) -> Result<()> {
        outside_reads(value).into_iter().try_for_each(|read| match &read {
            OutsideRead::Secret(key) => self.check_secret(key),
            OutsideRead::Call { .. } if self.reads_named()?.contains(&read) => Ok(()),
            OutsideRead::Call { function, .. } => Err(Error::new(format!(
                "a worker may not evaluate this `{function}`: `{}` does not have it",
                self.job.deployment.stored.id
            ))
            .help("put it in the blueprint, or give it to the workflow as a parameter")),
        })
    }

    pub fn check_capability(&self, deployment_id: &str, name: &str) -> Result<()> {
        // A blueprint names its Component's deployment through an attribute, and no worker can make it another's child.
        // One that is not stored can only be a child that a plan foresees.
        let parent = self.job.store.deployment(deployment_id)?.map(|other| other.details.parent);
        let is_a_child =
            parent.is_none_or(|own| own.is_some_and(|own| own.key == self.job.deployment.stored.key));
        let is_named = |read: &OutsideRead| {
            let OutsideRead::Call { function, arguments } = read else { return false };
            let [first, second] = [0, 1].map(|place| self.evaluated(&arguments[place].clone().into()));
            match function.as_str() {
                "get_capability" => {
                    (is_a_child || first.as_str() == Some(deployment_id)) && second.as_str() == Some(name)
                }
                "get_environment_capability" => {
                    first.as_str() == Some(name)
                        && self.job.deployment.stored.label(PARENT_LABEL).any(|own| own == deployment_id)
                }
                "get_group_capability" => {
                    second
                        .children()
                        .chain([&second])
                        .filter_map(Value::as_str)
                        .any(|own| own.rsplit(':').next() == Some(name))
                        && self.is_member(deployment_id, &first)
                }
                _ => false,
            }
        };
        if self.reads_named()?.iter().any(is_named) {
            return Ok(());
        }
        Err(Error::new(format!(
            "a worker may not read the capability `{name}` of `{deployment_id}`: only an attribute names it"
        ))
        .help("name it in the blueprint or an input, since a worker can set attributes"))
    }

    fn is_member(&self, deployment_id: &str, group: &Value) -> bool {
        let member = self.job.store.existing_deployment(deployment_id);
        member.is_ok_and(|member| member.details.groups.iter().any(|own| group.as_str() == Some(own)))
    }

    pub fn only_reachable(&self, all: Vec<SecretFacts>) -> Result<Vec<SecretFacts>> {
        let (job, mut keys) = (self.job, self.secrets_named()?);
        let made = job.store.secrets()?.into_iter();
        let made = made.filter(|secret| secret.made_by == Some(job.deployment.stored.key));
        keys.extend(made.map(|secret| secret.key));
        Ok(all.into_iter().filter(|facts| keys.contains(&facts.key)).collect())
    }

    /// The parameters of earlier runs count, since a Module keeps what a reload has given it.
    fn reads_named(&self) -> Result<Vec<OutsideRead>> {
        let (store, deployment) = (&self.job.store, &self.job.deployment);
        let mut reads = deployment.topology.outside_reads();
        for execution in store.executions(Some(deployment.stored.key))? {
            reads.extend(execution.parameters.values().flat_map(outside_reads));
        }
        Ok(reads)
    }

    fn secrets_named(&self) -> Result<Vec<String>> {
        let mut keys = self.secrets_of_instance();
        keys.extend(self.job.deployment.secrets_written.iter().cloned());
        keys.extend(self.reads_named()?.into_iter().filter_map(|read| match read {
            OutsideRead::Secret(key) => Some(key),
            OutsideRead::Call { function, arguments } if function == "get_secret" => {
                self.evaluated(&arguments[0].clone().into()).as_str().map(str::to_owned)
            }
            OutsideRead::Call { .. } => None,
        }));
        Ok(keys)
    }

    /// Those that the instance sets, whose names may come from functions.
    fn secrets_of_instance(&self) -> Vec<String> {
        let (deployment, position) = (&self.job.deployment, self.instance);
        let (own, mut node) = (deployment.reference(position), deployment.node(position).clone());
        let inputs = node.operations.values_mut().map(|operation| &mut operation.inputs);
        for value in inputs.chain([&mut node.properties]).flat_map(Map::values_mut) {
            *value = self.evaluated(value);
        }
        plugin::secrets_of_instance(&node, &deployment.stored.id, &own.id)
    }

    /// What comes from a runtime property is unknown.
    fn evaluated(&self, value: &Value) -> Value {
        let deployment = &self.job.deployment;
        let runtime = StoredRuntime::of(&self.job.store, deployment, View::AheadOfRun);
        blueprint::evaluate(value, &deployment.topology, Some(&deployment.reference(self.instance)), &runtime)
            .unwrap_or_else(|_| Value::unknown())
    }
}
