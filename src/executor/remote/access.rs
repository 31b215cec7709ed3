//! Limits a worker to the secrets and capabilities that its operation's deployment names or has made.
//!
//! Nothing here rests on what a worker can write, such as a record or a runtime property.

use crate::blueprint::{self, OutsideRead, outside_reads};
use crate::executor::host::LocalHost;
use crate::executor::{StoredRuntime, View};
use crate::model::{Error, Map, Result, SecretFacts, Value};
use crate::plugin;

pub struct WorkerAccess<'a>(pub &'a LocalHost<'a>);

impl WorkerAccess<'_> {
    /// A secret that does not exist may be made.
    pub fn check_secret(&self, key: &str) -> Result<()> {
        let job = self.0.job;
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
                self.0.job.deployment.stored.id
            ))
            .help("put it in the blueprint, or give it to the workflow as a parameter")),
        })
    }

    pub fn only_reachable(&self, all: Vec<SecretFacts>) -> Result<Vec<SecretFacts>> {
        let (job, mut keys) = (self.0.job, self.secrets_named()?);
        let made = job.store.secrets()?.into_iter();
        let made = made.filter(|secret| secret.made_by == Some(job.deployment.stored.key));
        keys.extend(made.map(|secret| secret.key));
        Ok(all.into_iter().filter(|facts| keys.contains(&facts.key)).collect())
    }

    /// The parameters of earlier runs count, since a Module keeps what a reload has given it.
    fn reads_named(&self) -> Result<Vec<OutsideRead>> {
        let (store, deployment) = (&self.0.job.store, &self.0.job.deployment);
        let mut reads = deployment.topology.outside_reads();
        for execution in store.executions(Some(deployment.stored.key))? {
            reads.extend(execution.parameters.values().flat_map(outside_reads));
        }
        Ok(reads)
    }

    fn secrets_named(&self) -> Result<Vec<String>> {
        let mut keys = self.secrets_of_instance();
        keys.extend(self.0.job.deployment.secrets_written.iter().cloned());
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
        let (deployment, position) = (&self.0.job.deployment, self.0.instance);
        let (own, mut node) = (deployment.reference(position), deployment.node(position).clone());
        let inputs = node.operations.values_mut().map(|operation| &mut operation.inputs);
        for value in inputs.chain([&mut node.properties]).flat_map(Map::values_mut) {
            *value = self.evaluated(value);
        }
        plugin::secrets_of_instance(&node, &deployment.stored.id, &own.id)
    }

    /// What comes from a runtime property is unknown.
    fn evaluated(&self, value: &Value) -> Value {
        let (deployment, runtime) =
            (&self.0.job.deployment, StoredRuntime { view: View::AheadOfRun, ..self.0.runtime });
        blueprint::evaluate(
            value,
            &deployment.topology,
            Some(&deployment.reference(self.0.instance)),
            &runtime,
        )
        .unwrap_or_else(|_| Value::unknown())
    }
}
